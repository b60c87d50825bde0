#pragma once

#include "workloads.h"

namespace ingot::cli {

Workload cnn_workload();
Workload resnet_workload();

}  // namespace ingot::cli

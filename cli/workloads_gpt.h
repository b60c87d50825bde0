#pragma once

#include "workloads.h"

namespace ingot::cli {

Workload gpt_workload();

}  // namespace ingot::cli

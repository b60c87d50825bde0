#pragma once

#include "ingot/graph/primitive.h"

namespace ingot {

Tensors scan_gradient(const Backward& b);

}  // namespace ingot

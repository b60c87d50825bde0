#pragma once

#include "ingot/graph/tensor.h"

namespace ingot {

/// The matrix product, as in NumPy: leading axes broadcast, and a vector stands for a row on the
/// left and a column on the right.
Tensor matmul(const Operand& a, const Operand& b);

}  // namespace ingot

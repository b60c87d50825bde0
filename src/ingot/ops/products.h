#pragma once

#include <string_view>

#include "ingot/graph/movement.h"
#include "ingot/graph/tensor.h"

namespace ingot {

/// The matrix product, as in NumPy: leading axes broadcast, and a vector stands for a row on the
/// left and a column on the right.
Tensor matmul(const Operand& a, const Operand& b);

/// Sums products over the last `count` axes of `a` and the first `count` of `b`. The result has the
/// other axes of `a`, then those of `b`.
Tensor tensordot(const Operand& a, const Operand& b, int count = 2);
/// The same over these pairs of axes.
Tensor tensordot(const Operand& a, const Operand& b, const Axes& of_a, const Axes& of_b);

/// The dot products of the vectors along an axis of the broadcast operands.
Tensor vecdot(const Operand& a, const Operand& b, int axis = -1);

/// A sum of products in Einstein's notation, such as "bij,bjk->bik", with NumPy's rules for `...`,
/// repeated letters and a missing `->`. Operands are contracted in pairs, the cheapest first.
Tensor einsum(std::string_view subscripts, const Tensors& operands,
              const Site& site = Site::here());

}  // namespace ingot

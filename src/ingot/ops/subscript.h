#pragma once

// NumPy's x[...], for reading and, without changing `x`, for writing.
//
//   at(x, {ellipsis, 0})                     x[..., 0]
//   at(x, {Slice{.step = -1}, newaxis})      x[::-1, None]
//   at(x, {DynamicSlice{i, i + 8}})          x[i : i + 8], for a tensor i
//   set_at(x, {rows, columns}, 0)            a copy of x after x[rows, columns] = 0

#include <variant>
#include <vector>

#include "ingot/ops/dynamic_slice.h"
#include "ingot/ops/indexing.h"

namespace ingot {

struct NewAxis {};
struct Ellipsis {};
inline constexpr NewAxis newaxis;
inline constexpr Ellipsis ellipsis;

/// One position, a range, a new axis, all axes not named otherwise, or a tensor.
///
/// Integer tensors broadcast together. Their shape takes the place of the axes that they index if
/// those are adjacent, and goes first if not. A boolean tensor stands for its `nonzero` positions,
/// as they are now. Negative positions count from the end; one out of range is an error.
using Subscript = std::variant<Dim, Slice, DynamicSlice, NewAxis, Ellipsis, Tensor>;
using Subscripts = std::vector<Subscript>;

Tensor at(const Operand& x, const Subscripts& subscripts);

/// `x` with `values`, broadcast and converted, in the places that `at` reads. Where a place is
/// named twice, the last value stays. A lone mask with a scalar is not read, so it may depend on
/// inputs.
Tensor set_at(const Operand& x, const Subscripts& subscripts, const Operand& values);
/// The same, but adding: a place that is named twice gets both values.
Tensor add_at(const Operand& x, const Subscripts& subscripts, const Operand& values);

}  // namespace ingot

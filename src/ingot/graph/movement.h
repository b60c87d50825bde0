#pragma once

// Rearranging elements. Reshapes, transposes, broadcasts and slices normally copy nothing.

#include <initializer_list>
#include <string_view>

#include "ingot/graph/tensor.h"

namespace ingot {

/// A list of axes, where one axis may stand alone. Negative axes count from the end.
struct Axes : std::vector<std::int64_t> {
  Axes() = default;
  Axes(std::initializer_list<std::int64_t> axes) : vector(axes) {}
  Axes(std::vector<std::int64_t> axes) : vector(std::move(axes)) {}
  Axes(int axis) : vector{axis} {}
};

/// The same elements in another shape. One size may be -1, and is then worked out.
Tensor reshape(const Operand& x, Shape shape);
/// Axis `i` of the result is axis `axes[i]` of `x`.
Tensor permute_dims(const Operand& x, const Axes& axes);
/// Swaps the last two axes.
Tensor matrix_transpose(const Operand& x);
Tensor broadcast_to(const Operand& x, Shape shape);
/// Joins tensors along an axis that they have.
Tensor concat(const Tensors& tensors, int axis = 0, const Site& site = Site::here());

/// The shape that `a` and `b` broadcast to. An error is reported in the name of `function`.
Shape broadcast_shapes(std::string_view function, const Shape& a, const Shape& b);

namespace prim {

/// The order of axes that undoes a `permute_dims` by `order`, none of which is negative.
std::vector<std::int64_t> inverse_order(const std::vector<std::int64_t>& order);

/// The elements `start`, `start + step`, ... of one axis, `count` in all. They must all exist.
Tensor slice(const Tensor& x, int axis, const Dim& start, const Dim& count, std::int64_t step = 1);
/// The reverse of `slice`: zeros of length `size` along the axis, with `x` in those places.
Tensor unslice(const Tensor& x, int axis, const Dim& start, const Dim& size, std::int64_t step = 1);

}  // namespace prim
}  // namespace ingot

#include "ingot/nn/support/spatial.h"

#include <algorithm>

#include "ingot/base/format.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/layers/lengths.h"
#include "ingot/graph/primitives/prim.h"

namespace ingot::nn {

int spatial_rank(std::string_view function, const Tensor& x) {
  if (x.rank() < 3 || x.rank() > 5 || !is_floating(x.dtype())) {
    fail("{}: expected floats of [batch, 1 to 3 spatial axes, channels], got {}.", function,
         to_string(type_of(x)));
  }
  return x.rank() - 2;
}

Shape spatial_sizes(std::string_view function, const Tensor& x, const Shape& sizes) {
  const int rank = spatial_rank(function, x);
  const auto is_empty = [](const Dim& size) { return is_negative(size - 1); };
  if ((sizes.size() != 1 && std::ssize(sizes) != rank) || std::ranges::any_of(sizes, is_empty)) {
    fail("{}: expected a size of 1 or more for each spatial axis of {}, or one for all, got {}.",
         function, x.shape(), sizes);
  }
  if (std::any_of(x.shape().begin() + 1, x.shape().end() - 1, is_empty))
    fail("{}: a spatial axis of {} has no elements.", function, x.shape());
  return sizes.size() == 1 ? Shape(rank, sizes[0]) : sizes;
}

void check_window(std::string_view function, int rank, const std::vector<WindowOption>& options) {
  // Far above any use, and low enough that the span of a window cannot overflow.
  constexpr std::int64_t kMost = 1 << 30;
  for (const auto& [name, numbers, least] : options) {
    if (numbers.size() != 1 && std::ssize(numbers) != rank) {
      fail("{}: expected one {}, or one for each spatial axis ({}), got [{}].", function, name,
           rank, join(numbers));
    }
    for (const std::int64_t number : numbers) {
      if (number < least)
        fail("{}: expected a {} of {} or more, got {}.", function, name, least, number);
      if (number > kMost)
        fail("{}: expected a {} of at most {}, got {}.", function, name, kMost, number);
    }
  }
}

int implied_rank(std::string_view function, const std::vector<WindowOption>& options,
                 int length_axis) {
  if (length_axis < 1 || length_axis > 3)
    fail("{}: expected a length_axis from 1 to 3, got {}.", function, length_axis);
  int rank = length_axis;
  for (const WindowOption& option : options)
    rank = std::max(rank, static_cast<int>(option.numbers.size()));
  return rank;
}

Tensor integer_lengths(std::string_view function, const Tensor& lengths) {
  if (!is_integer(lengths.dtype()))
    fail("{}: expected integers, got {}.", function, lengths.dtype());
  return astype(lengths, int64);
}

Tensor along_axis(const Tensor& values, int axis, int rank) {
  Shape shape(rank, 1);
  shape[axis] = values.dim(0);
  return reshape(values, shape);
}

Tensor lengths_along(std::string_view function, const Tensor& x, const Tensor& lengths, int axis) {
  if (axis < 1 || axis > x.rank() - 2) {
    fail("{}: expected a length_axis between the batch and the channels of {}, got {}.", function,
         x.shape(), axis);
  }
  return along_axis(ingot::checked_lengths(function, lengths, x.dim(0), x.dim(axis)), 0, x.rank());
}

Tensor before_ends(const Tensor& x, const Tensor& lengths, int axis) {
  return along_axis(prim::iota(x.dim(axis)), axis, x.rank()) < lengths;
}

}  // namespace ingot::nn

#include "ingot/nn/spatial.h"

#include <algorithm>

#include "ingot/base/format.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/lengths.h"
#include "ingot/graph/prim.h"
#include "ingot/ops/reading.h"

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
  return sizes.size() == 1 ? Shape(rank, sizes[0]) : sizes;
}

Tensor along_axis(const Tensor& values, int axis, int rank) {
  Shape shape(rank, 1);
  shape[axis] = values.dim(0);
  return reshape(values, shape);
}

Tensor lengths_along(std::string_view function, const Tensor& x, const Tensor& lengths, int axis) {
  if (axis < 1 || axis > x.rank() - 2) {
    fail("{}: lengths count along an axis between the batch and the channels of {}, got axis {}.",
         function, x.shape(), axis);
  }
  return along_axis(ingot::checked_lengths(function, lengths, x.dim(0), x.dim(axis)), 0, x.rank());
}

Tensor before_ends(const Tensor& x, const Tensor& lengths, int axis) {
  return along_axis(prim::iota(x.dim(axis)), axis, x.rank()) < lengths;
}

}  // namespace ingot::nn

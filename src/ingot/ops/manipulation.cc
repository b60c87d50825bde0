#include "ingot/ops/manipulation.h"

#include <algorithm>

#include "ingot/base/format.h"
#include "ingot/graph/node.h"
#include "ingot/ops/reduction.h"

namespace ingot {

Tensor expand_dims(const Operand& x, int axis) {
  Shape shape = x.shape();
  shape.insert(shape.begin() + normalize_axis("expand_dims", axis, x.rank() + 1), 1);
  return reshape(x, shape);
}

Tensor squeeze(const Operand& x, const Axes& axes) {
  const Axes dropped = Over(axes).resolve("squeeze", x.rank());
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!std::ranges::binary_search(dropped, axis)) {
      shape.push_back(x.dim(axis));
    } else if (x.dim(axis) != 1) {
      fail("squeeze: axis {} of {} does not have size 1.", axis, x.shape());
    }
  }
  return reshape(x, shape);
}

Tensor moveaxis(const Operand& x, const Axes& source, const Axes& destination) {
  const Axes moved = Over(source).resolve("moveaxis", x.rank());
  if (Over(destination).resolve("moveaxis", x.rank()).size() != moved.size()) {
    fail("moveaxis: [{}] and [{}] differ in length.", join(source), join(destination));
  }
  Axes order = std::vector<std::int64_t>(x.rank(), -1);
  for (std::size_t i = 0; i < source.size(); ++i) {
    order[normalize_axis("moveaxis", destination[i], x.rank())] =
        normalize_axis("moveaxis", source[i], x.rank());
  }
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!std::ranges::binary_search(moved, axis)) *std::ranges::find(order, -1) = axis;
  }
  return permute_dims(x, order);
}

Tensor stack(const Tensors& tensors, int axis, const Site& site) {
  const SiteScope scope(site);
  if (tensors.empty()) fail("stack: expected at least one tensor.");
  const int position = normalize_axis("stack", axis, tensors[0].rank() + 1);
  Tensors parts;
  for (const Tensor& x : tensors) {
    if (x.rank() != tensors[0].rank()) {
      fail("stack: the shapes differ: {} and {}.", tensors[0].shape(), x.shape());
    }
    parts.push_back(expand_dims(x, position));
  }
  return concat(parts, position);
}

}  // namespace ingot

// Reading shapes, and rearranging elements.

#include <algorithm>

#include "ingot/base/format.h"
#include "ingot/graph/leaves.h"
#include "ingot/onnx/limits.h"
#include "ingot/onnx/operators/table.h"
#include "ingot/onnx/sizes.h"
#include "ingot/ops/manipulation.h"

namespace ingot::onnx {
namespace {

Tensor shape_as_tensor(const Call& call) {
  const Shape& shape = call[0].shape();
  const std::int64_t rank = std::ssize(shape);
  const auto place = [&](std::int64_t i) {
    return std::clamp<std::int64_t>(i < 0 ? i + rank : i, 0, rank);
  };
  const std::int64_t start = place(call.integer("start", 0));
  const std::int64_t end = std::max(start, place(call.integer("end", rank)));
  return from_sizes({shape.begin() + start, shape.begin() + end}, {end - start});
}

/// Works out a -1 after cancelling the named sizes that stay, which a division of their products
/// cannot always do. A layer that follows may need the result to be a number.
Shape with_open_size(Shape shape, Shape from) {
  if (std::ranges::count(shape, Dim(-1)) != 1) return shape;
  Dim divisor = -1;
  for (const Dim& size : shape) {
    const auto same = size.is_constant() ? from.end() : std::ranges::find(from, size);
    if (same == from.end()) {
      divisor = divisor * size;
    } else {
      from.erase(same);
    }
  }
  if (divisor != 0) *std::ranges::find(shape, Dim(-1)) = product(from) / divisor;
  return shape;
}

Tensor reshaped(const Call& call) {
  Shape shape = call.sizes_in(1);
  const bool zero_copies = !call.flag("allowzero");
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (zero_copies && shape[axis] == 0) shape[axis] = call[0].dim(axis);
  }
  return reshape(call[0],
                 call[0].size().is_constant() ? shape : with_open_size(shape, call[0].shape()));
}

Tensor flattened(const Call& call) {
  const Shape& shape = call[0].shape();
  const int rank = call[0].rank();
  const auto cut =
      shape.begin() + (call.integer("axis", 1) == rank ? rank : call.axis("axis", rank, 1));
  return reshape(call[0], {product({shape.begin(), cut}), product({cut, shape.end()})});
}

Tensor squeezed(const Call& call) {
  const Tensor& x = call[0];
  Axes axes = call.integers_in(1, "axes").value_or(Integers());
  if (axes.empty()) {
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (x.dim(axis).value() == 1) axes.push_back(axis);
    }
  }
  // Not `squeeze`, which cannot know that a named size is 1. A reshape checks that in the call.
  axes = Over(axes).resolve("Squeeze", x.rank());
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!std::ranges::binary_search(axes, axis)) shape.push_back(x.dim(axis));
  }
  return reshape(x, shape);
}

Tensor unsqueezed(const Call& call) {
  const Axes axes = call.integers_in(1, "axes").value_or(Integers());
  Shape shape = call[0].shape();
  if (std::ssize(axes) > kMostAxes) fail("the limit is {} axes.", kMostAxes);
  for (const std::int64_t axis :
       Over(axes).resolve("Unsqueeze", static_cast<int>(shape.size() + axes.size())))
    shape.insert(shape.begin() + axis, 1);
  return reshape(call[0], shape);
}

Tensor transposed(const Call& call) {
  Integers reversed;
  for (int axis = call[0].rank(); axis-- > 0;) reversed.push_back(axis);
  return permute_dims(call[0], call.integers("perm", reversed));
}

Tensor expanded(const Call& call) {
  return broadcast_to(call[0], broadcast_shapes("Expand", call[0].shape(), call.sizes_in(1)));
}

Tensor tiled(const Call& call) {
  const Shape counts = call.sizes_in(1);
  if (std::ssize(counts) != call[0].rank())
    fail("expected a count for each axis of {}, got {}.", call[0].shape(), counts);
  return tile(call[0], counts);
}

Tensor concatenated(const Call& call) {
  // Exporters join an empty vector to tensors of any shape, as PyTorch allows.
  Tensors parts = call.inputs();
  std::erase_if(parts, [](const Tensor& x) { return x.shape() == Shape{0}; });
  if (parts.empty()) parts = {call[0]};
  return concat(parts, call.axis("axis", parts[0].rank()));
}

/// The images, the side of a block, and whether the channels of one block lie apart.
struct Blocks {
  explicit Blocks(const Call& call)
      : x(call[0]),
        side(call.integer("blocksize")),
        depth_last(call.choice("mode", {"DCR", "CRD"}) == 0) {
    if (x.rank() != 4) fail("expected [batch, channels, height, width], got {}.", x.shape());
  }

  Tensor x;
  Dim side;
  bool depth_last;
};

Tensor depth_to_space(const Call& call) {
  const auto [x, side, depth_last] = Blocks(call);
  const Dim depth = x.dim(1) / (side * side);
  const Tensor blocks =
      depth_last ? permute_dims(reshape(x, {x.dim(0), side, side, depth, x.dim(2), x.dim(3)}),
                                {0, 3, 4, 1, 5, 2})
                 : permute_dims(reshape(x, {x.dim(0), depth, side, side, x.dim(2), x.dim(3)}),
                                {0, 1, 4, 2, 5, 3});
  return reshape(blocks, {x.dim(0), depth, x.dim(2) * side, x.dim(3) * side});
}

Tensor space_to_depth(const Call& call) {
  const auto [x, side, depth_last] = Blocks(call);
  const Dim height = x.dim(2) / side;
  const Dim width = x.dim(3) / side;
  const Tensor blocks = reshape(x, {x.dim(0), x.dim(1), height, side, width, side});
  const Axes order = depth_last ? Axes{0, 3, 5, 1, 2, 4} : Axes{0, 1, 3, 5, 2, 4};
  return reshape(permute_dims(blocks, order), {x.dim(0), x.dim(1) * side * side, height, width});
}

}  // namespace

Operators shape_operators() {
  return {
      {"Shape", shape_as_tensor},
      {"Size", [](const Call& call) { return size_value(call[0].size()); }},
      {"Reshape", reshaped, {1}},
      {"Flatten", flattened},
      {"Squeeze", squeezed},
      {"Unsqueeze", unsqueezed},
      {"Transpose", transposed},
      {"Expand", expanded, {1}},
      {"Tile", tiled, {1}},
      {"Concat", concatenated},
      {"DepthToSpace", depth_to_space},
      {"SpaceToDepth", space_to_depth},
  };
}

}  // namespace ingot::onnx

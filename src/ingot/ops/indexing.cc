#include "ingot/ops/indexing.h"

#include "ingot/base/format.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/primitives/prim.h"
#include "ingot/ops/manipulation.h"

namespace ingot {
namespace {

Tensor as_indices(std::string_view function, const Tensor& indices) {
  if (!is_integer(indices.dtype())) {
    fail("{}: expected integer indices, got {}.", function, indices.dtype());
  }
  return astype(indices, int64);
}

}  // namespace

Dim from_start(const Dim& index, const Dim& size) {
  // size - 1 is negative only where adding the size changes nothing.
  if (index.never_negative() || (index + 1 - size).never_negative()) return index;
  return index + (is_negative(index) ? 1 : min(max(-index, 0), 1)) * size;
}

Slice::Extent Slice::within(const Dim& size) const {
  if (step == 0) fail("slice: the step cannot be 0.");
  const bool forward = step > 0;
  const Dim lowest = forward ? 0 : -1;
  const Dim highest = size + lowest;
  const auto place = [&](const std::optional<Dim>& index, const Dim& otherwise) {
    if (!index) return otherwise;
    if (index->never_negative()) return min(*index, highest);
    const Dim position = from_start(*index, size);
    return max(is_negative(*index) ? position : min(position, highest), lowest);
  };
  const Dim first = place(start, forward ? lowest : highest);
  const Dim end = place(stop, forward ? highest : lowest);
  const std::int64_t stride = std::abs(step);
  return {first, max((forward ? end - first : first - end) + (stride - 1), 0) / stride};
}

Tensor slice(const Operand& x, int axis, const Slice& range) {
  axis = normalize_axis("slice", axis, x.rank());
  const auto [start, count] = range.within(x.dim(axis));
  return prim::slice(x, axis, start, count, range.step);
}

Tensor prim::take(const Tensor& x, const Tensor& indices, int axis, const Lookup& lookup) {
  const auto at = x.shape().begin() + normalize_axis(lookup.function, axis, x.rank());
  const Shape before(x.shape().begin(), at);
  const Shape after(at + 1, x.shape().end());
  const Tensor flat = reshape(as_indices(lookup.function, indices), {indices.size()});
  const Tensor picked = gather(reshape(x, {product(before), *at, product(after)}),
                               broadcast_to(flat, {product(before), indices.size()}), lookup);
  Shape shape = before;
  shape.insert(shape.end(), indices.shape().begin(), indices.shape().end());
  shape.insert(shape.end(), after.begin(), after.end());
  return reshape(picked, shape);
}

Tensor prim::take_along_axis(const Tensor& x, const Tensor& indices, int axis,
                             const Lookup& lookup) {
  if (x.rank() != indices.rank()) {
    fail("{}: the ranks differ: {} indexed by {}.", lookup.function, x.shape(), indices.shape());
  }
  axis = normalize_axis(lookup.function, axis, x.rank());
  const Tensor rows = moveaxis(x, axis, -1);
  const Tensor picks = moveaxis(as_indices(lookup.function, indices), axis, -1);
  const auto others = [](const Tensor& t) { return Shape(t.shape().begin(), t.shape().end() - 1); };
  const Shape batch = broadcast_shapes(lookup.function, others(rows), others(picks));
  const auto batched = [&](const Tensor& t) {
    Shape shape = batch;
    shape.push_back(t.dim(-1));
    return broadcast_to(t, shape);
  };
  const Tensor picked = gather(reshape(batched(rows), {product(batch), rows.dim(-1), 1}),
                               reshape(batched(picks), {product(batch), picks.dim(-1)}), lookup);
  return moveaxis(reshape(picked, batched(picks).shape()), -1, axis);
}

Tensor take(const Operand& x, const Operand& indices, int axis) {
  return prim::take(x, indices, axis, {.function = "take", .wrap = true});
}

Tensor take_along_axis(const Operand& x, const Operand& indices, int axis) {
  return prim::take_along_axis(x, indices, axis, {.function = "take_along_axis", .wrap = true});
}

}  // namespace ingot

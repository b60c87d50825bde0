#include "ingot/ops/manipulation.h"

#include <algorithm>

#include "ingot/base/format.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/node.h"
#include "ingot/ops/indexing.h"
#include "ingot/ops/reading.h"

namespace ingot {
namespace {

Tensor roll_axis(const Tensor& x, std::int64_t shift, int axis) {
  const Dim size = x.dim(axis);
  if (size == 0) return x;
  // The bounds matter only for a named size that turns out to be 0.
  const Dim moved = min(max(shift - shift / size * size, 0), size);
  return concat({prim::slice(x, axis, size - moved, moved), prim::slice(x, axis, 0, size - moved)},
                axis);
}

Tensor repeat_evenly(const Tensor& x, const Dim& count, int axis) {
  if (is_negative(count)) fail("repeat: the count {} is negative.", count);
  const Tensor single = expand_dims(x, axis + 1);
  Shape copies = single.shape();
  copies[axis + 1] = count;
  Shape merged = x.shape();
  merged[axis] = merged[axis] * count;
  return reshape(broadcast_to(single, copies), merged);
}

}  // namespace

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

Tensors unstack(const Operand& x, int axis) {
  axis = normalize_axis("unstack", axis, x.rank());
  if (!x.dim(axis).is_constant()) {
    throw Error(fmt::format("unstack: axis {} of {} has no fixed size.", axis, x.shape()),
                "Use scan() to go along a named dimension.");
  }
  Tensors parts;
  for (std::int64_t i = 0; i < x.dim(axis).value(); ++i) {
    parts.push_back(squeeze(prim::slice(x, axis, i, 1), axis));
  }
  return parts;
}

Tensors broadcast_arrays(const Tensors& tensors, const Site& site) {
  const SiteScope scope(site);
  Shape shape;
  for (const Tensor& x : tensors) shape = broadcast_shapes("broadcast_arrays", shape, x.shape());
  Tensors result;
  for (const Tensor& x : tensors) result.push_back(broadcast_to(x, shape));
  return result;
}

Tensor flip(const Operand& x, const Over& axes) {
  Tensor y = x;
  for (const std::int64_t axis : axes.resolve("flip", x.rank())) {
    y = slice(y, static_cast<int>(axis), {.step = -1});
  }
  return y;
}

Tensor roll(const Operand& x, const Axes& shifts, const std::optional<Axes>& axes) {
  if (!axes) return reshape(roll(reshape(x, {x.size()}), shifts, Axes(0)), x.shape());
  if (shifts.size() != 1 && shifts.size() != axes->size()) {
    fail("roll: expected one shift, or one for each of {} axes, got [{}].", axes->size(),
         join(shifts));
  }
  Tensor y = x;
  for (std::size_t i = 0; i < axes->size(); ++i) {
    y = roll_axis(y, shifts[i % shifts.size()], normalize_axis("roll", (*axes)[i], x.rank()));
  }
  return y;
}

Tensor repeat(const Operand& x, const Operand& counts, std::optional<int> axis) {
  if (!axis) return repeat(reshape(x, {x.size()}), counts, 0);
  const int along = normalize_axis("repeat", *axis, x.rank());
  if (!is_integer(counts.dtype()) || counts.rank() > 1 ||
      (counts.size() != 1 && counts.size() != x.dim(along))) {
    fail("repeat: expected one integer count, or {}, got {}.", x.dim(along),
         to_string(type_of(counts)));
  }
  if (counts.size() == 1) return repeat_evenly(x, read_size("repeat", counts), along);
  std::vector<std::int64_t> sources;
  std::int64_t source = 0;
  const Snapshot snapshot("repeat", counts);
  for (const std::int64_t count : snapshot.value().to_vector<std::int64_t>()) {
    if (count < 0) fail("repeat: the count {} is negative.", count);
    sources.insert(sources.end(), count, source++);
  }
  return take(x, snapshot.guard(asarray(sources)), along);
}

Tensor tile(const Operand& x, Shape counts) {
  Shape sizes = x.shape();
  const std::size_t rank = std::max(sizes.size(), counts.size());
  sizes.insert(sizes.begin(), rank - sizes.size(), 1);
  counts.insert(counts.begin(), rank - counts.size(), 1);
  Shape single;
  Shape copies;
  Shape merged;
  for (std::size_t i = 0; i < rank; ++i) {
    if (is_negative(counts[i])) fail("tile: the count {} is negative.", counts[i]);
    single.insert(single.end(), {1, sizes[i]});
    copies.insert(copies.end(), {counts[i], sizes[i]});
    merged.push_back(counts[i] * sizes[i]);
  }
  return reshape(broadcast_to(reshape(x, single), copies), merged);
}

}  // namespace ingot

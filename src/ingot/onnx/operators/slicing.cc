// Cutting ranges out of axes, and adding margins.

#include <algorithm>
#include <numeric>

#include "ingot/base/format.h"
#include "ingot/base/memory.h"
#include "ingot/graph/movement.h"
#include "ingot/graph/node.h"
#include "ingot/onnx/limits.h"
#include "ingot/onnx/operators/table.h"
#include "ingot/onnx/sizes.h"
#include "ingot/ops/manipulation.h"
#include "ingot/ops/pad.h"
#include "ingot/ops/reduction.h"

namespace ingot::onnx {
namespace {

/// The `count` axes that a node names, in its order; or else the first ones.
std::vector<int> listed_axes(const Call& call, const std::optional<Integers>& given,
                             std::size_t count) {
  Integers named(count);
  std::iota(named.begin(), named.end(), 0);
  named = given.value_or(named);
  if (named.size() != count) fail("expected {} axes, got {}.", count, named.size());
  Over(named).resolve(call.op(), call[0].rank());  // none may be repeated
  std::vector<int> axes;
  for (const std::int64_t axis : named)
    axes.push_back(normalize_axis(call.op(), axis, call[0].rank()));
  return axes;
}

/// One end of a slice, which counts from the end of the axis if it is negative.
Dim slice_end(const Dim& index, const Dim& size, const Dim& lowest, const Dim& highest) {
  // Exporters write the largest number of a type for "to the end".
  if (index.is_constant() && index.value() >= kMostElements) return highest;
  if (index.is_constant() && index.value() <= -kMostElements) return min(lowest, highest);
  return min(max(index + size * is_less(index, 0), lowest), highest);
}

Tensor slice_of_axis(const Tensor& x, int axis, const Dim& start, const Dim& stop,
                     std::int64_t step) {
  if (step == 0) fail("the step cannot be 0.");
  step = std::clamp(step, -kMostElements, kMostElements);
  const Dim& size = x.dim(axis);
  const Dim before = step > 0 ? 0 : -1;
  const Dim first = slice_end(start, size, 0, size + before);
  const Dim end = slice_end(stop, size, before, size + before);
  const std::int64_t stride = std::abs(step);
  const Dim count = max((step > 0 ? end - first : first - end) + (stride - 1), 0) / stride;
  return prim::slice(x, axis, count == 0 ? 0 : first, count, count == 1 ? 1 : step);
}

Tensor sliced(const Call& call) {
  const Shape starts = call.sizes_in(1, "starts");
  const Shape stops = call.sizes_in(2, "ends");
  const std::vector<int> axes = listed_axes(call, call.integers_in(3, "axes"), starts.size());
  const Integers steps = call.has(4) ? call.integers_in(4) : Integers(starts.size(), 1);
  if (stops.size() != starts.size() || steps.size() != starts.size())
    fail("there are {} starts, {} ends and {} steps.", starts.size(), stops.size(), steps.size());
  Tensor y = call[0];
  for (std::size_t i = 0; i < axes.size(); ++i)
    y = slice_of_axis(y, axes[i], starts[i], stops[i], steps[i]);
  return y;
}

Tensors parts_of(const Tensor& x, int axis, const Shape& sizes) {
  Tensors parts;
  Dim start = 0;
  for (const Dim& length : sizes) {
    parts.push_back(prim::slice(x, axis, start, length));
    start = start + length;
  }
  if ((x.dim(axis) - start).is_constant() && start != x.dim(axis))
    fail("the parts {} do not add up to {}.", sizes, x.dim(axis));
  return parts;
}

Tensors split_parts(const Call& call) {
  const int axis = call.axis("axis", call[0].rank(), 0);
  const Dim& size = call[0].dim(axis);
  const int count = call.output_count();
  Shape sizes = call.sizes_in(1, "split");
  if (sizes.empty()) {
    const Dim each = (size + (count - 1)) / count;
    for (int i = 0; i < count; ++i) sizes.push_back(min(each, max(size - each * i, 0)));
  }
  if (std::ssize(sizes) != count || call.integer("num_outputs", count) != count)
    fail("it has {} outputs, but asks for another number of parts.", count);
  return parts_of(call[0], axis, sizes);
}

Tensors split_to_sequence(const Call& call) {
  const int axis = call.axis("axis", call[0].rank(), 0);
  const bool squeezes = !call.flag("keepdims", true) && !call.has(1);
  if (call.has(1) && call[1].rank() > 0) return parts_of(call[0], axis, call.sizes_in(1));
  const Dim& size = call[0].dim(axis);
  const Dim each = call.has(1) ? call.size_in(1) : Dim(1);
  if (each.is_constant() && each.value() < 1) fail("expected parts of 1 or more, got {}.", each);
  const std::int64_t count = ceil_div(size.value(), each.value());
  if (count > kMostNodes) fail("{} parts are past the limit of {}.", count, kMostNodes);
  Shape sizes;
  for (std::int64_t i = 0; i < count; ++i) sizes.push_back(min(each, size - each * i));
  Tensors parts = parts_of(call[0], axis, sizes);
  for (Tensor& part : parts) part = squeezes ? squeeze(part, axis) : part;
  return parts;
}

Tensor sequence_item(const Call& call) {
  const Tensors& items = call.sequence();
  const std::int64_t position = call.size_in(1).value();
  if (position < -std::ssize(items) || position >= std::ssize(items))
    fail("the position {} is outside a sequence of {}.", position, items.size());
  return items[position < 0 ? position + std::ssize(items) : position];
}

/// As `pad`, but a negative margin cuts elements off.
Tensor with_margins(const Tensor& x, const std::vector<Margins>& margins,
                    const PadOptions& options) {
  const auto cut = [&](Tensor y) {
    for (int axis = 0; axis < y.rank(); ++axis) {
      const Dim start = max(-margins[axis].before, 0);
      y = prim::slice(y, axis, start, y.dim(axis) - start - max(-margins[axis].after, 0));
    }
    return y;
  };
  std::vector<Margins> added;
  added.reserve(margins.size());
  for (const auto& [before, after] : margins) added.push_back({max(before, 0), max(after, 0)});
  // A cut may reach into the opposite margin, if that is constant. Other modes repeat what is left.
  return options.mode == PadMode::constant ? cut(pad(x, added, options))
                                           : pad(cut(x), added, options);
}

Tensor padded_input(const Call& call) {
  const Shape pads = call.sizes_in(1, "pads");
  const std::optional<Integers> named = call.integers_in(3, "axes");
  const std::vector<int> axes = listed_axes(call, named, named ? named->size() : call[0].rank());
  if (pads.size() != 2 * axes.size())
    fail("expected two pads for each of {} axes, got {}.", axes.size(), pads.size());
  std::vector<Margins> margins(call[0].rank());
  for (std::size_t i = 0; i < axes.size(); ++i) margins[axes[i]] = {pads[i], pads[axes.size() + i]};
  const Scalar value = call.has(2) ? call.scalar_in(2) : Scalar(call.real("value", 0));
  constexpr PadMode kModes[] = {PadMode::constant, PadMode::edge, PadMode::reflect, PadMode::wrap};
  const PadMode mode = kModes[call.choice("mode", {"constant", "edge", "reflect", "wrap"})];
  return with_margins(call[0], margins, {mode, value});
}

Tensor centred(const Call& call) {
  const Shape sizes = call.sizes_in(1);
  const std::vector<int> axes = listed_axes(call, call.integers_in(2, "axes"), sizes.size());
  std::vector<Margins> margins(call[0].rank());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Dim growth = sizes[i] - call[0].dim(axes[i]);
    const Dim before = (growth + is_less(growth, 0)) / 2;  // rounds toward zero
    margins[axes[i]] = {before, growth - before};
  }
  return with_margins(call[0], margins, {});
}

}  // namespace

Operators slicing_operators() {
  return {
      {"Slice", sliced, {1, 2}},
      {"Split", split_parts, {1}},
      {"SplitToSequence", split_to_sequence, {}, {}, Sequence::makes},
      {"SequenceAt", sequence_item, {}, {}, Sequence::reads},
      {"Pad", padded_input, {1, 2}},
      {"CenterCropPad", centred},
  };
}

}  // namespace ingot::onnx

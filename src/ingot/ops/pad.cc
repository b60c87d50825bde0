#include "ingot/ops/pad.h"

#include "ingot/base/format.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/primitives/prim.h"
#include "ingot/graph/promotion.h"
#include "ingot/ops/indexing.h"
#include "ingot/ops/math.h"

namespace ingot {
namespace {

/// The `count` places from `start`, which lie outside `x`.
Tensor margin(const Tensor& x, int axis, const Dim& start, const Dim& count,
              const PadOptions& options) {
  if (is_negative(count)) fail("pad: the margin {} is negative.", count);
  if (options.mode == PadMode::constant) {
    Shape shape = x.shape();
    shape[axis] = count;
    return full(shape, promoting::fill_value("pad", options.value, x.dtype()), x.dtype());
  }
  if (x.dim(axis) == 0) fail("pad: axis {} of {} has no elements to repeat.", axis, x.shape());
  return prim::take(x, padding_sources(options.mode, prim::iota(count) + start, x.dim(axis)), axis,
                    {.function = "pad"});
}

}  // namespace

Tensor padding_sources(PadMode mode, const Tensor& i, const Operand& size) {
  if (mode == PadMode::edge) return clip(i, 0, size - 1);
  if (mode == PadMode::wrap) return remainder(i, size);
  const int ends = mode == PadMode::symmetric ? 1 : 0;  // whether they appear twice
  const Tensor period = maximum(2 * (size + (ends - 1)), 1);
  const Tensor phase = remainder(i, period);
  return where(phase < size, phase, period - ends - phase);
}

Tensor pad(const Operand& x, const std::vector<Margins>& margins, const PadOptions& options) {
  if (margins.size() != 1 && std::ssize(margins) != x.rank()) {
    fail("pad: expected one pair of margins, or one for each axis of {}, got {}.", x.shape(),
         margins.size());
  }
  Tensor y = x;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const auto& [before, after] = margins[axis % margins.size()];
    if (before == 0 && after == 0) continue;
    Tensors parts = {y};
    if (before != 0) parts.insert(parts.begin(), margin(y, axis, -before, before, options));
    if (after != 0) parts.push_back(margin(y, axis, y.dim(axis), after, options));
    y = concat(parts, axis);
  }
  return y;
}

}  // namespace ingot

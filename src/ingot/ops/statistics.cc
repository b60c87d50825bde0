#include "ingot/ops/statistics.h"

#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/ops/scaling.h"

namespace ingot {
namespace {

DType statistic_type(const Tensor& x) { return is_floating(x.dtype()) ? x.dtype() : float64; }

struct Spread {
  /// That of the values times `scale`, whose squares stay in range.
  Tensor variance;
  Tensor scale;
};

Spread scaled_spread(const Tensor& x, const Axes& axes, SpreadOptions options) {
  const Tensor wide = astype(x, working_type(statistic_type(x)));
  const Tensor scale = unit_scale(wide, axes);
  // In two spellings, the product fuses into both reductions, and is never stored.
  const Tensor deviation = wide * scale - mean(scale * wide, axes, {.keepdims = true});
  Dim count = 1;
  for (const std::int64_t axis : axes) count = count * x.shape()[axis];
  const Tensor divisor = maximum(size_value(count, wide.dtype()) - options.correction, 0);
  const Tensor squares = sum(deviation * deviation, axes, {.keepdims = options.keepdims});
  return {squares / divisor, reshape(scale, squares.shape())};
}

/// A sum, unlike a maximum, has a value for no elements; and one of floats runs on vectors.
Tensor tally(const Tensor& flags, const Axes& axes, ReduceOptions options) {
  return sum(astype(flags, float32), axes, options);
}

}  // namespace

Tensor var(const Operand& x, const Over& axes, SpreadOptions options) {
  const auto [variance, scale] = scaled_spread(x, axes.resolve("var", x.rank()), options);
  return astype(variance / scale / scale, statistic_type(x));
}

Tensor std(const Operand& x, const Over& axes, SpreadOptions options) {
  const auto [variance, scale] = scaled_spread(x, axes.resolve("std", x.rank()), options);
  return astype(root_of_squares(variance) / scale, statistic_type(x));
}

Tensor all(const Operand& x, const Over& axes, ReduceOptions options) {
  return tally(logical_not(x), axes.resolve("all", x.rank()), options) == 0;
}

Tensor any(const Operand& x, const Over& axes, ReduceOptions options) {
  return tally(astype(x, bool_), axes.resolve("any", x.rank()), options) != 0;
}

}  // namespace ingot

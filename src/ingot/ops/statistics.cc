#include "ingot/ops/statistics.h"

#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"

namespace ingot {
namespace {

DType statistic_type(const Tensor& x) { return is_floating(x.dtype()) ? x.dtype() : float64; }

/// In float32 at the least, where the squares of narrow floats do not overflow.
Tensor wide_variance(const Tensor& x, const Axes& axes, SpreadOptions options) {
  const Tensor wide = astype(x, working_type(statistic_type(x)));
  const Tensor deviation = wide - mean(wide, axes, {.keepdims = true});
  Dim count = 1;
  for (const std::int64_t axis : axes) count = count * x.shape()[axis];
  const Tensor divisor = maximum(size_value(count, wide.dtype()) - options.correction, 0);
  return sum(deviation * deviation, axes, {.keepdims = options.keepdims}) / divisor;
}

/// A sum, unlike a maximum, has a value for no elements; and one of floats runs on vectors.
Tensor tally(const Tensor& flags, const Axes& axes, ReduceOptions options) {
  return sum(astype(flags, float32), axes, options);
}

}  // namespace

Tensor var(const Operand& x, const Over& axes, SpreadOptions options) {
  return astype(wide_variance(x, axes.resolve("var", x.rank()), options), statistic_type(x));
}

Tensor std(const Operand& x, const Over& axes, SpreadOptions options) {
  const Tensor variance = wide_variance(x, axes.resolve("std", x.rank()), options);
  return astype(where(variance == 0, 0, sqrt(variance)), statistic_type(x));
}

Tensor all(const Operand& x, const Over& axes, ReduceOptions options) {
  return tally(logical_not(x), axes.resolve("all", x.rank()), options) == 0;
}

Tensor any(const Operand& x, const Over& axes, ReduceOptions options) {
  return tally(astype(x, bool_), axes.resolve("any", x.rank()), options) != 0;
}

}  // namespace ingot

#include "ingot/ops/scaling.h"

#include <numbers>

#include "ingot/graph/elementwise.h"
#include "ingot/ops/math.h"
#include "ingot/ops/reduction.h"

namespace ingot {

Tensor unit_scale(const Tensor& x, const Axes& axes) {
  // Within this, both the scale and its reciprocal are normal numbers.
  const int limit = x.dtype() == float64 ? 1022 : 126;
  // A sum is as good a guide as a maximum, and has a value for no elements.
  const Tensor size = sum(abs(stop_gradient(x)), axes, {.keepdims = true});
  const Tensor exponent = clip(round(log(size) * std::numbers::log2e), -limit, limit);
  return where(size == 0, 1, pow(2, -exponent));
}

Tensor root_of_squares(const Tensor& total) { return sqrt(total + (total == 0)) * (total != 0); }

}  // namespace ingot

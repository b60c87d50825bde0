#include "ingot/nn/layers.h"

#include <cmath>

#include "ingot/base/format.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/node.h"
#include "ingot/nn/support/default_init.h"
#include "ingot/nn/support/optional_bias.h"
#include "ingot/ops/manipulation.h"
#include "ingot/ops/products.h"

namespace ingot::nn {

Tensor linear(const Scope& scope, const Operand& x, std::int64_t features,
              const LinearOptions& options) {
  if (x.rank() == 0 || !is_floating(x.dtype()) || !x.dim(-1).is_constant()) {
    fail("linear: expected floats with a last axis of fixed size, got {}.", to_string(type_of(x)));
  }
  if (features < 1) fail("linear: expected at least one feature, got {}.", features);
  const Tensor weight = scope.parameter("weight", {features, x.dim(-1)},
                                        or_default(options.weight_init, x.dim(-1)), x.dtype());
  const Tensor y = matmul(x, matrix_transpose(weight));
  if (!options.bias) {
    omit_bias("linear", scope, "bias", options.bias_init);
    return y;
  }
  return y +
         scope.parameter("bias", {features}, or_default(options.bias_init, x.dim(-1)), x.dtype());
}

Tensor prelu(const Scope& scope, const Operand& x, const PreluOptions& options) {
  if (x.rank() == 0 || !is_floating(x.dtype()))
    fail("prelu: expected floats with at least one axis, got {}.", to_string(type_of(x)));
  const Tensor slope = scope.parameter("weight", {options.per_channel ? x.dim(-1) : Dim(1)},
                                       init::constant(options.init), x.dtype());
  return where(x > 0, x, slope * x);
}

Tensor dropout(const Scope& scope, const Operand& x, double rate) {
  if (std::isnan(rate) || rate < 0 || rate > 1)
    fail("dropout: the rate must be from 0 to 1, got {}.", rate);
  if (!scope.training() || rate == 0) return x;
  if (rate == 1) return where(false, x, 0);
  // A factor that was rounded to 16 bits would bias every element the same way.
  const Tensor wide = astype(x, working_type(x.dtype())) * (1 / (1 - rate));
  const Tensor kept = is_floating(x.dtype()) ? astype(wide, x.dtype()) : wide;
  return where(random::bernoulli(x.shape(), rate, scope.generator()), 0, kept);
}

Tensor gaussian_noise(const Scope& scope, const Operand& x, double stddev) {
  if (!is_floating(x.dtype())) fail("gaussian_noise: expected floats, got {}.", x.dtype());
  if (!std::isfinite(stddev) || stddev < 0)
    fail("gaussian_noise: expected a standard deviation of 0 or more, got {}.", stddev);
  if (!scope.training() || stddev == 0) return x;
  return x + random::normal(x.shape(), 0, stddev, {x.dtype(), scope.generator()});
}

Tensor flatten(const Operand& x) {
  if (x.rank() < 2) fail("flatten: expected [batch, ...], got {}.", x.shape());
  return reshape(moveaxis(x, -1, 1), {x.dim(0), product({x.shape().begin() + 1, x.shape().end()})});
}

}  // namespace ingot::nn

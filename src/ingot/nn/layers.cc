#include "ingot/nn/layers.h"

#include <cmath>

#include "ingot/base/format.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/node.h"
#include "ingot/ops/manipulation.h"
#include "ingot/ops/products.h"
#include "ingot/ops/reduction.h"

namespace ingot::nn {

Tensor linear(const Scope& scope, const Operand& x, std::int64_t features,
              const LinearOptions& options) {
  if (x.rank() == 0 || !is_floating(x.dtype()) || !x.dim(-1).is_constant()) {
    fail("linear: expected floats with a last axis of fixed size, got {}.", to_string(type_of(x)));
  }
  if (features < 1) fail("linear: expected at least one feature, got {}.", features);
  const double bound = 1 / std::sqrt(static_cast<double>(max(x.dim(-1), 1).value()));
  const auto or_default = [&](const Initializer& given) {
    return given ? given : init::uniform(-bound, bound);
  };
  const Tensor weight =
      scope.parameter("weight", {features, x.dim(-1)}, or_default(options.weight_init), x.dtype());
  const Tensor y = matmul(x, matrix_transpose(weight));
  return options.bias
             ? y + scope.parameter("bias", {features}, or_default(options.bias_init), x.dtype())
             : y;
}

Tensor layer_norm(const Scope& scope, const Operand& x, const LayerNormOptions& options) {
  if (x.rank() == 0 || !is_floating(x.dtype())) {
    fail("layer_norm: expected floats with at least one axis, got {}.", to_string(type_of(x)));
  }
  if (!(options.eps >= 0)) fail("layer_norm: expected an eps of at least 0, got {}.", options.eps);
  const auto row_mean = [](const Tensor& t) { return mean(t, -1, {.keepdims = true}); };
  // The squares of float16 overflow from 256 on.
  const Tensor wide = astype(x, promote(x.dtype(), float32));
  const Tensor centered = wide - row_mean(wide);
  const Tensor scale = 1 / sqrt(row_mean(centered * centered) + options.eps);
  const Tensor y = astype(centered * scale, x.dtype());
  if (!options.affine) return y;
  const auto parameter = [&](std::string_view name, double first) {
    return scope.parameter(name, {x.dim(-1)}, init::constant(first), x.dtype());
  };
  const Tensor scaled = y * parameter("weight", 1);
  return options.bias ? scaled + parameter("bias", 0) : scaled;
}

Tensor dropout(const Scope& scope, const Operand& x, double rate) {
  if (std::isnan(rate) || rate < 0 || rate > 1)
    fail("dropout: the rate must be from 0 to 1, got {}.", rate);
  if (!scope.training() || rate == 0) return x;
  if (rate == 1) return where(false, x, 0);
  return where(random::bernoulli(x.shape(), rate, scope.generator()), 0, x * (1 / (1 - rate)));
}

Tensor flatten(const Operand& x) {
  if (x.rank() < 2) fail("flatten: expected [batch, ...], got {}.", x.shape());
  return reshape(moveaxis(x, -1, 1), {x.dim(0), product({x.shape().begin() + 1, x.shape().end()})});
}

}  // namespace ingot::nn

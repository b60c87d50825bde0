#include "ingot/ops/activations.h"

#include <numbers>

#include "ingot/graph/elementwise.h"
#include "ingot/graph/primitive.h"

namespace ingot {
namespace {

/// `y`, whose gradient by `x` is one product with `slope`. The compiler then computes the slope
/// beside y, and keeps that one array for the way back.
Tensor with_slope(const Tensor& x, const Tensor& y, const Tensor& slope) {
  return make(Op::sloped, {astype(x, y.dtype()), y, slope});
}

/// y (1 - gate), spelled so that stabilizing makes no second sigmoid of it.
Tensor times_rest(const Tensor& y, const Tensor& gate) { return y - y * gate; }

}  // namespace

Tensor square(const Operand& x) { return x * x; }

Tensor softplus(const Operand& x) { return logaddexp(x, 0); }

Tensor log_sigmoid(const Operand& x) { return -softplus(-x); }

Tensor swish(const Operand& x) {
  const Tensor gate = sigmoid(x);
  const Tensor y = x * gate;
  return with_slope(x, y, gate + times_rest(y, gate));
}

Tensor gelu(const Operand& x) {
  constexpr double kRootHalf = 1 / std::numbers::sqrt2;
  const Tensor z = x * kRootHalf;
  const Tensor gate = kRootHalf + kRootHalf * erf(z);
  return with_slope(x, z * gate, exp(-(z * z)) * z * std::numbers::inv_sqrtpi + gate * kRootHalf);
}

// (1 + tanh(u)) / 2 is sigmoid(2 * u), which does not cancel where x is far below 0.
Tensor gelu_tanh(const Operand& x) {
  constexpr double kLinear = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  constexpr double kCubic = kLinear * 0.044715;
  const Tensor squared = x * x;
  const Tensor gate = sigmoid(x * (kLinear + kCubic * squared));
  const Tensor y = x * gate;
  return with_slope(x, y, gate + chain(times_rest(y, gate), kLinear + 3 * kCubic * squared));
}

Tensor leaky_relu(const Operand& x, double slope) { return where(x > 0, x, slope * x); }

Tensor relu6(const Operand& x) { return where(x >= 6, 6, relu(x)); }

Tensor elu(const Operand& x, double alpha) { return where(x > 0, x, alpha * expm1(x)); }

Tensor selu(const Operand& x) { return 1.0507009873554805 * elu(x, 1.6732632423543772); }

Tensor hard_sigmoid(const Operand& x) { return relu6(x + 3.0) / 6; }

Tensor hard_swish(const Operand& x) { return x * hard_sigmoid(x); }

}  // namespace ingot

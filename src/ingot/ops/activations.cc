#include "ingot/ops/activations.h"

#include <numbers>

#include "ingot/graph/elementwise.h"

namespace ingot {

Tensor square(const Operand& x) { return x * x; }

Tensor softplus(const Operand& x) { return logaddexp(x, 0); }

Tensor log_sigmoid(const Operand& x) { return -softplus(-x); }

Tensor swish(const Operand& x) { return x * sigmoid(x); }

Tensor gelu(const Operand& x) {
  // All in terms of z, so that the gradient keeps one array fewer.
  constexpr double kRootHalf = 1 / std::numbers::sqrt2;
  const Tensor z = x * kRootHalf;
  return z * (kRootHalf + kRootHalf * erf(z));
}

// (1 + tanh(u)) / 2 is sigmoid(2 * u), which does not cancel where x is far below 0.
Tensor gelu_tanh(const Operand& x) {
  constexpr double kSlope = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return x * sigmoid(x * (kSlope + (kSlope * 0.044715) * (x * x)));
}

Tensor leaky_relu(const Operand& x, double slope) { return where(x > 0, x, slope * x); }

Tensor relu6(const Operand& x) { return where(x >= 6, 6, relu(x)); }

Tensor elu(const Operand& x, double alpha) { return where(x > 0, x, alpha * expm1(x)); }

Tensor selu(const Operand& x) { return 1.0507009873554805 * elu(x, 1.6732632423543772); }

Tensor hard_sigmoid(const Operand& x) { return relu6(x + 3.0) / 6; }

Tensor hard_swish(const Operand& x) { return x * hard_sigmoid(x); }

}  // namespace ingot

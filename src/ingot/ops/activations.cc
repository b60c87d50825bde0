#include "ingot/ops/activations.h"

#include <numbers>

#include "ingot/graph/elementwise.h"

namespace ingot {

Tensor square(const Operand& x) { return x * x; }

Tensor softplus(const Operand& x) { return logaddexp(x, 0); }

Tensor log_sigmoid(const Operand& x) { return -softplus(-x); }

Tensor swish(const Operand& x) { return x * sigmoid(x); }

Tensor gelu(const Operand& x) { return 0.5 * x * (1 + erf(x * (1 / std::numbers::sqrt2))); }

Tensor leaky_relu(const Operand& x, double slope) { return where(x > 0, x, slope * x); }

}  // namespace ingot

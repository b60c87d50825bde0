#pragma once

// Activations that are composed from primitives. relu, tanh and sigmoid are in graph/elementwise.h.

#include "ingot/graph/tensor.h"

namespace ingot {

Tensor square(const Operand& x);
/// log(1 + exp(x)).
Tensor softplus(const Operand& x);
/// log(sigmoid(x)).
Tensor log_sigmoid(const Operand& x);
/// x * sigmoid(x), also known as SiLU.
Tensor swish(const Operand& x);
/// x times the standard normal distribution function at x.
Tensor gelu(const Operand& x);
/// The approximation of `gelu` by tanh, as in GPT-2.
Tensor gelu_tanh(const Operand& x);
/// x where it is positive, else `slope` * x.
Tensor leaky_relu(const Operand& x, double slope = 0.01);
/// x limited to [0, 6], with gradient 0 at both limits.
Tensor relu6(const Operand& x);
/// x where it is positive, else `alpha` * (exp(x) - 1).
Tensor elu(const Operand& x, double alpha = 1);
/// The multiple of an `elu` that keeps a mean of 0 and a variance of 1.
Tensor selu(const Operand& x);
/// relu6(x + 3) / 6.
Tensor hard_sigmoid(const Operand& x);
/// x * hard_sigmoid(x).
Tensor hard_swish(const Operand& x);

}  // namespace ingot

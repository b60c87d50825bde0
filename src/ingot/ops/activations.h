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
/// x where it is positive, else `slope` * x.
Tensor leaky_relu(const Operand& x, double slope = 0.01);

}  // namespace ingot

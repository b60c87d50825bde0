#pragma once

// The functions of statistics. They have derivatives of every order. erf and erfc are in
// graph/elementwise.h.

#include "ingot/graph/tensor.h"

namespace ingot {

/// log |gamma(x)|.
Tensor lgamma(const Operand& x);
/// The derivative of `lgamma`.
Tensor digamma(const Operand& x);
/// Derivative number `order` of `digamma`, up to the hundredth.
Tensor polygamma(int order, const Operand& x);
/// The logarithm of the standard normal distribution function, accurate in both tails.
Tensor log_ndtr(const Operand& x);
/// x * log(y), but 0 where `x` is 0 and `y` is not NaN.
Tensor xlogy(const Operand& x, const Operand& y);

}  // namespace ingot

#pragma once

// Operators and elementwise functions. Operands broadcast and promote as in NumPy, except that
// only a dimension known to be 1 broadcasts: a named dimension never does.

#include "ingot/graph/tensor.h"

namespace ingot {

/// `x` converted. Floats truncate toward zero on their way to an integer, and integers wrap.
Tensor astype(const Operand& x, DType dtype);
/// `x`, treated as a constant by `grad`.
Tensor stop_gradient(const Operand& x);

Tensor operator+(const Operand& a, const Operand& b);
Tensor operator-(const Operand& a, const Operand& b);
Tensor operator*(const Operand& a, const Operand& b);
/// True division: integers give floats.
Tensor operator/(const Operand& a, const Operand& b);
Tensor operator-(const Operand& x);

Tensor operator==(const Operand& a, const Operand& b);
Tensor operator!=(const Operand& a, const Operand& b);
Tensor operator<(const Operand& a, const Operand& b);
Tensor operator<=(const Operand& a, const Operand& b);
Tensor operator>(const Operand& a, const Operand& b);
Tensor operator>=(const Operand& a, const Operand& b);

Tensor logical_and(const Operand& a, const Operand& b);
Tensor logical_or(const Operand& a, const Operand& b);
Tensor logical_not(const Operand& x);

/// `a` where `condition` holds, else `b`. The side not taken adds exactly zero to any gradient.
Tensor where(const Operand& condition, const Operand& a, const Operand& b);
/// NaN if either is. A tie shares the gradient equally.
Tensor maximum(const Operand& a, const Operand& b);
Tensor minimum(const Operand& a, const Operand& b);
Tensor pow(const Operand& base, const Operand& exponent);
/// log(exp(a) + exp(b)), without overflow.
Tensor logaddexp(const Operand& a, const Operand& b);

Tensor abs(const Operand& x);
Tensor sign(const Operand& x);
/// maximum(x, 0), with gradient 0 at 0.
Tensor relu(const Operand& x);
Tensor floor(const Operand& x);
Tensor ceil(const Operand& x);
/// To the nearest integer, and ties to the even one.
Tensor round(const Operand& x);

Tensor sqrt(const Operand& x);
Tensor exp(const Operand& x);
/// exp(x) - 1, accurate near 0.
Tensor expm1(const Operand& x);
Tensor log(const Operand& x);
/// log(1 + x), accurate near 0.
Tensor log1p(const Operand& x);
Tensor tanh(const Operand& x);
/// 1 / (1 + exp(-x)).
Tensor sigmoid(const Operand& x);
Tensor erf(const Operand& x);
/// 1 - erf(x), accurate for large x.
Tensor erfc(const Operand& x);
Tensor sin(const Operand& x);
Tensor cos(const Operand& x);

/// `weight * x`, but zero wherever `weight` is zero, even against NaN or infinity.
Tensor multiply_no_nan(const Operand& weight, const Operand& x);

/// The dtype that two operands are promoted to.
DType result_type(const Operand& a, const Operand& b);
/// The dtype that a function of real numbers gives for `dtype`.
DType floating_type(DType dtype);

}  // namespace ingot

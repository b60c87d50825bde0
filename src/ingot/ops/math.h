#pragma once

// The elementwise functions of the array API standard that graph/elementwise.h does not have.

#include <optional>

#include "ingot/graph/tensor.h"

namespace ingot {

// The operators, by name.
Tensor add(const Operand& a, const Operand& b);
Tensor subtract(const Operand& a, const Operand& b);
Tensor multiply(const Operand& a, const Operand& b);
Tensor divide(const Operand& a, const Operand& b);
Tensor negative(const Operand& x);
Tensor positive(const Operand& x);
Tensor equal(const Operand& a, const Operand& b);
Tensor not_equal(const Operand& a, const Operand& b);
Tensor less(const Operand& a, const Operand& b);
Tensor less_equal(const Operand& a, const Operand& b);
Tensor greater(const Operand& a, const Operand& b);
Tensor greater_equal(const Operand& a, const Operand& b);

/// 1 / x, so integers give floats.
Tensor reciprocal(const Operand& x);
/// Rounds toward minus infinity. An integer divided by zero gives 0.
Tensor floor_divide(const Operand& a, const Operand& b);
/// The remainder of `floor_divide`. It has the sign of `b`, as in Python.
Tensor remainder(const Operand& a, const Operand& b);
/// Rounds toward zero.
Tensor trunc(const Operand& x);
/// `x` limited to [low, high]; an empty `Tensor()` leaves a side open. At a limit, the gradient
/// goes to `x`.
Tensor clip(const Operand& x, const Operand& low, const Operand& high);

Tensor logical_xor(const Operand& a, const Operand& b);
// For integers and booleans.
Tensor bitwise_and(const Operand& a, const Operand& b);
Tensor bitwise_or(const Operand& a, const Operand& b);
Tensor bitwise_xor(const Operand& a, const Operand& b);
Tensor bitwise_invert(const Operand& x);
inline Tensor operator&(const Operand& a, const Operand& b) { return bitwise_and(a, b); }
inline Tensor operator|(const Operand& a, const Operand& b) { return bitwise_or(a, b); }
inline Tensor operator^(const Operand& a, const Operand& b) { return bitwise_xor(a, b); }
inline Tensor operator~(const Operand& x) { return bitwise_invert(x); }
/// A count that is negative, or past the width, shifts every bit out. A right shift keeps the sign.
Tensor bitwise_left_shift(const Operand& x, const Operand& count);
Tensor bitwise_right_shift(const Operand& x, const Operand& count);

Tensor tan(const Operand& x);
Tensor asin(const Operand& x);
Tensor acos(const Operand& x);
Tensor atan(const Operand& x);
/// The angle of the point (x, y), from -pi to pi.
Tensor atan2(const Operand& y, const Operand& x);
Tensor sinh(const Operand& x);
Tensor cosh(const Operand& x);
Tensor asinh(const Operand& x);
Tensor acosh(const Operand& x);
Tensor atanh(const Operand& x);
/// sqrt(a * a + b * b), without overflow or underflow on the way.
Tensor hypot(const Operand& a, const Operand& b);
/// Both are exact at the powers of their base.
Tensor log2(const Operand& x);
Tensor log10(const Operand& x);

Tensor isnan(const Operand& x);
Tensor isinf(const Operand& x);
Tensor isfinite(const Operand& x);
/// True for negative numbers and for -0.
Tensor signbit(const Operand& x);
/// The magnitude of `a` with the sign of `b`.
Tensor copysign(const Operand& a, const Operand& b);
/// The neighbour of `a` in its dtype, in the direction of `b`.
Tensor nextafter(const Operand& a, const Operand& b);

struct Replacements {
  double nan = 0;
  /// By default, the largest finite values of the dtype.
  std::optional<double> posinf;
  std::optional<double> neginf;
};

/// `x` with numbers in place of NaN and the infinities.
Tensor nan_to_num(const Operand& x, const Replacements& replacements = {});

}  // namespace ingot

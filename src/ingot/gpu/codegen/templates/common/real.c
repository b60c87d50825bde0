// The elementwise primitives on floats.

#define REAL(x) LITERAL_$T(x)
#define UNARY(op, builtin) \
  DEVICE $T op##_$T($T x) { return builtin(x); }
#define BINARY(op) \
  DEVICE $T op##_$T($T a, $T b) { return op(a, b); }

UNARY(negative, -)
UNARY(abs, fabs)
UNARY(floor, floor)
UNARY(ceil, ceil)
UNARY(round, rint)
UNARY(sqrt, sqrt)
UNARY(exp, exp)
UNARY(expm1, expm1)
UNARY(log, log)
UNARY(log1p, log1p)
UNARY(tanh, tanh)
UNARY(erf, erf)
UNARY(erfc, erfc)
UNARY(sin, sin)
UNARY(cos, cos)
UNARY(tan, tan)
UNARY(asin, asin)
UNARY(acos, acos)
UNARY(sinh, sinh)
UNARY(cosh, cosh)
UNARY(asinh, asinh)
UNARY(acosh, acosh)
UNARY(atanh, atanh)
UNARY(lgamma, lgamma)
BINARY(pow)
BINARY(atan2)
BINARY(copysign)
BINARY(nextafter)

DEVICE $T add_$T($T a, $T b) { return a + b; }
DEVICE $T subtract_$T($T a, $T b) { return a - b; }
DEVICE $T multiply_$T($T a, $T b) { return a * b; }
DEVICE $T divide_$T($T a, $T b) { return a / b; }
DEVICE $T multiply_no_nan_$T($T a, $T b) { return a == 0 ? 0 : a * b; }

DEVICE $T sigmoid_$T($T x) {
  const $T e = exp(-fabs(x));
  return (x < 0 ? e : 1) / (1 + e);
}

DEVICE $T logaddexp_$T($T a, $T b) {
  const $T gap = a == b ? 0 : fabs(a - b);
  return maximum_$T(a, b) + log1p(exp(-gap));
}

DEVICE $T remainder_$T($T a, $T b) {
  const $T rest = fmod(a, b);
  if (rest == 0) return copysign(REAL(0.0), b);
  return (rest < 0) == (b < 0) ? rest : rest + b;
}

DEVICE $T floor_divide_$T($T a, $T b) {
  if (b == 0) return a / b;
  const $T rest = fmod(a, b);
  const $T quotient = rint((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0));
  return quotient == 0 ? copysign(REAL(0.0), a / b) : quotient;
}

// The special functions follow cpu/formula/special.cc, which explains them.

DEVICE $T zeta_term_$T(int s, $T x) {
  $T result = 1 / x;
  for (int k = 1; k < s; ++k) result *= k / x;
  return result;
}

DEVICE $T zeta_$T(int s, $T x) {
  const $T bernoulli[] = {1 / REAL(12.0),         -1 / REAL(720.0),
                          1 / REAL(30240.0),      -1 / REAL(1209600.0),
                          1 / REAL(47900160.0),   -691 / REAL(1307674368000.0),
                          1 / REAL(74724249600.0)};
  $T sum = 0;
  for (; x < 8 + 2 * s; x += 1) sum += zeta_term_$T(s, x);
  $T series = REAL(0.5);
  $T rising = s / x;
  for (int k = 0; k < 7; ++k) {
    series += bernoulli[k] * rising;
    rising *= (s + 2 * k + 1) * (s + 2 * k + 2) / x / x;
  }
  const $T integral = s == 1 ? -log(x) : zeta_term_$T(s - 1, x);
  return sum + series * zeta_term_$T(s, x) + integral;
}

DEVICE $T polygamma_$T($T order, $T x) {
  const int s = (int)order + 1;
  const $T factor = s % 2 == 0 ? 1 : -1;
  if (!(x < 0)) return factor * zeta_$T(s, x);
  if (x == floor(x)) return factor * (s % 2 == 0 && isfinite(x) ? INFINITY : NAN);
  const $T mirrored = zeta_$T(s, ceil(x) - x) - zeta_$T(s, 1 - x);
  return factor * (zeta_$T(s, x - floor(x)) + (s % 2 == 0 ? mirrored : -mirrored));
}

DEVICE $T log_ndtr_$T($T x) {
  const $T tail = erfc(fabs(x) * REAL(0.70710678118654752)) / 2;
  if (x > 0) return log1p(-tail);
  if (x > (sizeof(x) == 4 ? -10 : -20)) return log(tail);
  $T fraction = -x;
  for (int k = 8; k > 0; --k) fraction = k / fraction - x;
  return -x / 2 * x - log(fraction * REAL(2.5066282746310005));
}

// Toward zero. NaN becomes 0, and a value past the range saturates.
DEVICE i64 whole_$T($T x) {
  if (x >= REAL(0x1p63)) return 0x7fffffffffffffff;
  return x != x ? 0 : (i64)maximum_$T(x, REAL(-0x1p63));
}

// Keys sort as their values do, with NaN last and both zeros alike.
DEVICE u64 key_$T($T x) {
  const u64 middle = (u64)1 << 63;
  const u64 size = BITS_OF_$T(fabs(x));
  return x != x ? ~(u64)0 : x < 0 ? middle - size : middle + size;
}

#undef REAL
#undef UNARY
#undef BINARY

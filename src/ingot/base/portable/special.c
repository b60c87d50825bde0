// The elementwise primitives on floats that the C library lacks.

// It has the sign of b, as in NumPy.
GENERIC Lane TYPED(remainder)(Lane a, Lane b) {
  const Lane rest = fmod(a, b);
  if (rest == 0) return copysign(REAL(0.0), b);
  return (rest < 0) == (b < 0) ? rest : rest + b;
}

// Agrees with the remainder, where floor(a / b) would not: 1 / 0.1 rounds up to 10.
GENERIC Lane TYPED(floor_divide)(Lane a, Lane b) {
  if (b == 0) return a / b;
  const Lane rest = fmod(a, b);
  const Lane quotient = rint((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0));
  return quotient == 0 ? copysign(REAL(0.0), a / b) : quotient;
}

// (s - 1)! / x^s. Alone, either part would leave the range long before the quotient does.
GENERIC Lane TYPED(zeta_term)(int s, Lane x) {
  const Lane inverse = 1 / x;
  Lane result = inverse;
  for (int k = 1; k < s; ++k) result *= k * inverse;
  return result;
}

// (s - 1)! times Hurwitz's sum of (x + k)^-s over k >= 0, for x >= 0; for s = 1, where that
// diverges, its finite part -digamma(x). It adds terms until the Euler-Maclaurin formula is exact
// for the rest.
GENERIC Lane TYPED(zeta)(int s, Lane x) {
  // The Bernoulli numbers B(2k) over (2k)!, from k = 1.
  const Lane bernoulli[] = {1 / REAL(12.0),         -1 / REAL(720.0),
                            1 / REAL(30240.0),      -1 / REAL(1209600.0),
                            1 / REAL(47900160.0),   -691 / REAL(1307674368000.0),
                            1 / REAL(74724249600.0)};
  Lane sum = 0;
  while (x < 8 + 2 * s) {
    sum += TYPED(zeta_term)(s, x);
    x += 1;
  }
  const Lane inverse = 1 / x;
  Lane series = REAL(0.5);
  Lane rising = s * inverse;
  for (int k = 0; k < 7; ++k) {
    series += bernoulli[k] * rising;
    rising *= (s + 2 * k + 1) * (s + 2 * k + 2) * inverse * inverse;
  }
  const Lane integral = s == 1 ? -log(x) : TYPED(zeta_term)(s - 1, x);
  return sum + series * TYPED(zeta_term)(s, x) + integral;
}

// Derivative number `order` + 1 of lgamma. For x < 0, the terms of the sum that lie left of zero
// are a stretch of the sum at the mirrored place.
GENERIC Lane TYPED(polygamma)(Lane order, Lane x) {
  const int s = (int)order + 1;
  const Lane factor = s % 2 == 0 ? 1 : -1;
  if (!(x < 0)) return factor * TYPED(zeta)(s, x);
  if (x == floor(x)) return factor * (s % 2 == 0 && isfinite(x) ? INFINITY : NAN);
  const Lane mirrored = TYPED(zeta)(s, ceil(x) - x) - TYPED(zeta)(s, 1 - x);
  return factor * (TYPED(zeta)(s, x - floor(x)) + (s % 2 == 0 ? mirrored : -mirrored));
}

// The logarithm of the standard normal distribution function.
GENERIC Lane TYPED(log_ndtr)(Lane x) {
  const Lane root_two = REAL(1.4142135623730951);
  if (x > 0) return log1p(REAL(-0.5) * erfc(x / root_two));
  if (x > (sizeof(x) == 4 ? -10 : -20)) return log(REAL(0.5) * erfc(-x / root_two));
  // erfc soon underflows. This is the density, over Laplace's continued fraction.
  Lane fraction = -x;
  for (int k = 8; k > 0; --k) fraction = k / fraction - x;
  return REAL(-0.5) * x * x - log(fraction * REAL(2.5066282746310007));
}

#include "ingot/cpu/formula/special.h"

#include <cmath>
#include <limits>
#include <numbers>

namespace ingot::cpu {
namespace {

/// The Bernoulli numbers B(2k) over (2k)!, from k = 1.
constexpr double kBernoulli[] = {1.0 / 12,         -1.0 / 720,     1.0 / 30240,
                                 -1.0 / 1209600,   1.0 / 47900160, -691.0 / 1307674368000,
                                 1.0 / 74724249600};

/// (s - 1)! / x^s. Alone, either part would leave the range long before the quotient does.
double zeta_term(int s, double x) {
  const double inverse = 1 / x;
  double result = inverse;
  for (int k = 1; k < s; ++k) result *= k * inverse;
  return result;
}

/// (s - 1)! times Hurwitz's sum of (x + k)^-s over k >= 0, for x >= 0; for s = 1, where that
/// diverges, its finite part -digamma(x). It adds terms until the Euler-Maclaurin formula is exact
/// for the rest.
double zeta(int s, double x) {
  double sum = 0;
  while (x < 8 + 2 * s) sum += zeta_term(s, x++);

  const double inverse = 1 / x;
  double series = 0.5;
  double rising = s * inverse;
  int next = s + 1;
  for (const double coefficient : kBernoulli) {
    series += coefficient * rising;
    rising *= next * (next + 1) * inverse * inverse;
    next += 2;
  }
  const double integral = s == 1 ? -std::log(x) : zeta_term(s - 1, x);
  return sum + series * zeta_term(s, x) + integral;
}

/// The same for x < 0. The terms left of zero are a stretch of the sum at the mirrored place.
double zeta_of_negative(int s, double x) {
  const bool even = s % 2 == 0;
  if (x == std::floor(x)) {
    using Limits = std::numeric_limits<double>;
    return even && std::isfinite(x) ? Limits::infinity() : Limits::quiet_NaN();
  }
  const double mirrored = zeta(s, std::ceil(x) - x) - zeta(s, 1 - x);
  return zeta(s, x - std::floor(x)) + (even ? mirrored : -mirrored);
}

}  // namespace

double log_gamma(double x) {
  int sign = 0;  // std::lgamma would write it to a global, from every thread
  return ::lgamma_r(x, &sign);
}

double polygamma(int order, double x) {
  const double sign = order % 2 == 0 ? -1 : 1;
  return sign * (x < 0 ? zeta_of_negative(order + 1, x) : zeta(order + 1, x));
}

double log_normal_cdf(double x) {
  if (x > 0) return std::log1p(-0.5 * std::erfc(x / std::numbers::sqrt2));
  if (x > -20) return std::log(0.5 * std::erfc(-x / std::numbers::sqrt2));
  // erfc soon underflows. This is the density, over Laplace's continued fraction.
  double fraction = -x;
  for (int k = 8; k > 0; --k) fraction = k / fraction - x;
  return -0.5 * x * x - std::log(fraction * (std::numbers::sqrt2 / std::numbers::inv_sqrtpi));
}

}  // namespace ingot::cpu

#pragma once

// The functions of statistics, one value at a time. float32 uses them too, and rounds.

namespace ingot::cpu {

/// log |gamma(x)|.
double log_gamma(double x);

/// Derivative number `order` + 1 of `log_gamma`.
double polygamma(int order, double x);

/// The logarithm of the standard normal distribution function.
double log_normal_cdf(double x);

}  // namespace ingot::cpu

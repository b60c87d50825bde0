// The maximum-likelihood fit of a negative binomial distribution to overdispersed counts.

#include <ingot/ingot.h>

#include <algorithm>
#include <iostream>
#include <random>

namespace ig = ingot;

/// The log probability of `k` failures before success number `r`, when their mean is `mean`.
ig::Tensor log_likelihood(const ig::Tensor& k, const ig::Tensor& r, const ig::Tensor& mean) {
  const ig::Tensor ways = ig::lgamma(k + r) - ig::lgamma(r) - ig::lgamma(k + 1);
  return ways + r * ig::log(r / (r + mean)) + k * ig::log(mean / (r + mean));
}

int main() {
  std::mt19937 engine(0);
  std::negative_binomial_distribution<int> distribution(3, 0.25);  // its mean is 9
  std::vector<double> counts(4000);
  std::ranges::generate(counts, [&] { return distribution(engine); });

  // Both parameters are positive, so their logarithms are what is fitted.
  const ig::Variable log_r = ig::variable(0.0);
  const ig::Variable log_mean = ig::variable(0.0);
  const ig::Tensor r = ig::exp(log_r);
  const ig::Tensor mean = ig::exp(log_mean);
  const ig::Tensor cost = -ig::mean(log_likelihood(ig::asarray(counts), r, mean));

  const ig::optim::SGD sgd({.lr = 0.2, .momentum = 0.5});
  const ig::Function step =
      ig::compile({}, {cost}, {.updates = sgd.minimize(cost, {log_r, log_mean})});
  for (int i = 0; i < 200; ++i) step();

  std::cout << "r: " << r << ", mean: " << mean << '\n';
  return ig::maximum(ig::abs(r - 3), ig::abs(mean - 9)).item<double>() < 0.4 ? 0 : 1;
}

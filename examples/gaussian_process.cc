// A Gaussian process learns its length scale, amplitude and noise from noisy samples of a sine, by
// the gradient of its marginal likelihood, and then predicts between the samples.

#include <ingot/ingot.h>
#include <ingot/ops/creation.h>

#include <cmath>
#include <iostream>

namespace ig = ingot;

ig::Tensor positive(const ig::nn::Scope& net, std::string_view name) {
  return ig::exp(net.parameter(name, {}, ig::nn::init::constant(0), ig::float64));
}

/// The covariance between each point of `a` and each point of `b`.
ig::Tensor kernel(const ig::nn::Scope& net, const ig::Tensor& a, const ig::Tensor& b) {
  const ig::Tensor distance = (ig::expand_dims(a, 1) - b) / positive(net, "length");
  return ig::square(positive(net, "amplitude")) * ig::exp(-0.5 * ig::square(distance));
}

int main() {
  constexpr int kPoints = 200;
  constexpr double kNoise = 0.1;
  const ig::Tensor x = ig::eval(ig::random::uniform({kPoints}, -4, 4, {.dtype = ig::float64}));
  const ig::Tensor y = ig::eval(ig::sin(2 * x) + kNoise * ig::random::normal({kPoints}));

  const ig::nn::Scope net = ig::nn::Weights().training();
  const ig::Tensor noise = positive(net, "noise");
  const ig::Tensor factor =
      ig::linalg::cholesky(kernel(net, x, x) + ig::square(noise) * ig::eye(kPoints));
  const ig::Tensor white = ig::linalg::solve_triangular(factor, y);
  const ig::Tensor loss =
      0.5 * ig::sum(ig::square(white)) + ig::sum(ig::log(ig::linalg::diagonal(factor)));

  const ig::optim::Adam adam({.lr = 0.05});
  const ig::Function step = ig::compile({}, {loss}, {.updates = adam.minimize(loss, net)});
  for (int i = 0; i < 200; ++i) step();

  // These are formulas, so they are read at the trained values.
  const ig::Tensor grid = ig::linspace(-3.5, 3.5, 50);
  const ig::Tensor mean =
      ig::matmul(white, ig::linalg::solve_triangular(factor, kernel(net, x, grid)));
  const auto error = ig::max(ig::abs(mean - ig::sin(2 * grid))).item<double>();
  std::cout << "noise: " << noise << ", largest error of the posterior mean: " << error << '\n';
  return error < kNoise && std::abs(noise.item<double>() - kNoise) < 0.02 ? 0 : 1;
}

// Logistic regression, with the likelihood spelled as in a textbook. Taken literally, log(1 - p)
// is -inf once p rounds to 1; the compiler puts the stable forms in its place.

#include <ingot/ingot.h>

#include <iostream>

namespace ig = ingot;

int main() {
  const ig::Tensor truth = ig::asarray({8.0F, -6.0F, 1.0F});
  const ig::Tensor points = ig::eval(ig::random::normal({5000, 3}));
  const ig::Tensor labels = ig::eval(ig::astype(
      ig::random::bernoulli({5000}, ig::sigmoid(ig::matmul(points, truth) + 2)), ig::float32));

  const ig::Tensor x = ig::input("x", {"batch", 3});
  const ig::Tensor y = ig::input("y", {"batch"});
  const ig::Variable w = ig::variable(ig::zeros({3}), "w");
  const ig::Variable b = ig::variable(ig::zeros({}), "b");
  const ig::Tensor p = 1 / (1 + ig::exp(-(ig::matmul(x, w) + b)));
  const ig::Tensor cost = -ig::mean(y * ig::log(p) + (1 - y) * ig::log(1 - p));

  const ig::Tensors slopes = ig::grad(cost, {w, b});
  const ig::Function step =
      ig::compile({x, y}, {cost}, {.updates = {{w, w - 10 * slopes[0]}, {b, b - 10 * slopes[1]}}});
  for (int i = 0; i < 1000; ++i) step(points, labels);

  std::cout << "w: " << w << ", b: " << b << ", cost: " << step(points, labels)[0] << '\n';
  return ig::maximum(ig::max(ig::abs(w - truth)), ig::abs(b - 2)).item<double>() < 1 ? 0 : 1;
}

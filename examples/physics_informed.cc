// A network solves the oscillator u'' + u = 0, u(0) = 0, u'(0) = 1 from the equation alone. The
// loss holds a second derivative, so training takes a third.

#include <ingot/ingot.h>

#include <iostream>

namespace ig = ingot;

/// The form t + t^2 * network(t) meets both initial conditions whatever the weights are.
ig::Tensor solution(const ig::nn::Scope& net, const ig::Tensor& t) {
  ig::Tensor hidden = t;
  for (const char* name : {"first", "second"}) {
    hidden = ig::tanh(ig::nn::linear(net / name, hidden, 16));
  }
  return t + t * t * ig::nn::linear(net / "head", hidden, 1);
}

/// Each row of `u` depends on its own row of `t` alone, so one gradient gives every derivative.
ig::Tensor derivative(const ig::Tensor& u, const ig::Tensor& t) {
  return ig::grad(ig::sum(u), {t})[0];
}

int main() {
  const ig::nn::Weights weights(/*seed=*/0);
  const ig::nn::Scope net = weights.training();
  const ig::Tensor t = ig::random::uniform({64, 1}, 0, 3);  // new points in every step
  const ig::Tensor u = solution(net, t);
  const ig::Tensor loss = ig::mean(ig::square(derivative(derivative(u, t), t) + u));

  const ig::optim::Adam adam({.lr = 1e-2});
  const ig::Function step = ig::compile({}, {loss}, {.updates = adam.minimize(loss, net)});
  for (int i = 0; i < 1500; ++i) {
    if (i == 1000) adam.set_lr(1e-3);
    step();
  }

  const ig::Tensor times = ig::random::uniform({200, 1}, 0, 3);
  const ig::Tensor error = ig::max(ig::abs(solution(weights.inference(), times) - ig::sin(times)));
  std::cout << "largest distance from sin(t): " << error << '\n';
  return error.item<double>() < 0.02 ? 0 : 1;
}

// A two-layer network learns which quadrant a point lies in.

#include <ingot/ingot.h>

#include <iostream>

namespace ig = ingot;

ig::Tensor classifier(const ig::nn::Scope& net, const ig::Tensor& x) {
  const ig::Tensor hidden = ig::relu(ig::nn::linear(net / "hidden", x, 32));
  return ig::nn::linear(net / "head", hidden, 4);
}

ig::Dataset quadrants(int count) {
  const ig::Tensor points = ig::random::normal({count, 2});
  const ig::Tensor labels = ig::sum((points > 0) * ig::asarray({1, 2}), 1);
  return {{points, labels}};
}

int main() {
  const ig::Tensor x = ig::input("x", {"batch", 2});
  const ig::Tensor y = ig::input("y", {"batch"}, ig::int64);

  const ig::nn::Weights weights(/*seed=*/0);
  const ig::nn::Scope net = weights.training();
  const ig::Tensor loss = ig::nn::cross_entropy(classifier(net, x), y);
  const ig::optim::Adam adam({.lr = 1e-2});
  const ig::Function step = ig::compile({x, y}, {loss}, {.updates = adam.minimize(loss, net)});
  std::cout << step.plan();

  ig::fit(step, quadrants(2000), {.epochs = 10});

  const ig::Tensor right = ig::argmax(classifier(weights.inference(), x), -1) == y;
  const double accuracy = ig::score(ig::compile({x, y}, {ig::mean(right)}), quadrants(1000))[0];
  std::cout << "accuracy on new points: " << accuracy << '\n';
  return accuracy > 0.97 ? 0 : 1;
}

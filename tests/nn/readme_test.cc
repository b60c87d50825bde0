// The README's example. tests/python/test_docs.py checks that the two stay the same.

#include <ingot/ingot.h>

#include "support/testing.h"

namespace ig = ingot;

TEST(Readme, TheExampleLearns) {
  const ig::Tensor images = ig::ones({2, 784}) / 784;
  const ig::Tensor labels = ig::asarray(std::vector<std::int64_t>{3, 3}, {2});

  ig::Tensor x = ig::input("x", {"batch", 784});
  ig::Tensor y = ig::input("y", {"batch"}, ig::int64);

  ig::nn::Weights weights(/*seed=*/0);
  ig::nn::Scope net = weights.training();
  ig::Tensor hidden = ig::relu(ig::nn::linear(net / "hidden", x, 256));
  ig::Tensor loss = ig::nn::cross_entropy(ig::nn::linear(net / "head", hidden, 10), y);

  ig::optim::Adam adam({.lr = 1e-3});
  ig::Function step = ig::compile({x, y}, {loss}, {.updates = adam.minimize(loss, net)});
  float value = step(images, labels)[0].item<float>();

  EXPECT_LT(step(images, labels)[0].item<float>(), value);
}

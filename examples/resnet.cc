// A small residual network tells shapes apart in noisy images. In training, batch normalization
// keeps running statistics, and `minimize` includes their updates; prediction then uses them.

#include <ingot/core.h>

#include <iostream>

#include "arguments.h"
#include "shapes.h"

namespace ig = ingot;
namespace nn = ingot::nn;

constexpr int kSteps = 120;

ig::Tensor resnet(const nn::Scope& net, const ig::Tensor& images) {
  ig::Tensor x = nn::conv2d(net / "stem", images, 8, 3, {.padding = 1, .bias = false});
  x = nn::max_pool(ig::relu(nn::batch_norm(net / "norm", x)), 2);
  x = nn::residual_block(net / "block1", x, 8);
  x = nn::residual_block(net / "block2", x, 16, {.stride = 2});
  return nn::linear(net / "head", nn::global_avg_pool(x), Shapes::kKinds);
}

ig::Tensor noisy(const ig::Tensor& images) {
  return images + ig::random::normal(images.shape(), 0, 0.3);
}

int main(int argc, char** argv) {
  const std::string device = parse_arguments(argc, argv).device;
  const nn::Weights weights(/*seed=*/0);
  const nn::Scope net = weights.training();
  const Shapes batch(16);
  const ig::Tensor loss =
      nn::cross_entropy(resnet(net, noisy(batch.images)), batch.kinds, {.label_smoothing = 0.1});
  // As the rate falls, the running statistics catch up with the weights.
  const ig::optim::Adam adam({.lr = 2e-2});
  const ig::Updates updates =
      adam.minimize(loss, net, {.schedule = ig::optim::schedule::cosine(kSteps)});
  const ig::Function step = ig::compile({}, {loss}, {.updates = updates, .device = device});
  for (int i = 0; i < kSteps; ++i) step();

  const Shapes test(300);
  const ig::Tensor answers = ig::argmax(resnet(weights.inference(), noisy(test.images)), -1);
  const ig::Tensor right = ig::mean(ig::astype(answers == test.kinds, ig::float32));
  const auto accuracy = ig::compile({}, {right}, {.device = device})()[0].item<double>();
  std::cout << "accuracy on new images: " << accuracy << '\n';
  return accuracy > 0.95 ? 0 : 1;
}

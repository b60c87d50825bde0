// A small residual network tells shapes apart in noisy images. In training, batch normalization
// keeps running statistics, and `minimize` includes their updates; prediction then uses them.

#include <ingot/core.h>

#include <iostream>

#include "arguments.h"
#include "shapes.h"

namespace ig = ingot;
namespace nn = ingot::nn;

ig::Tensor conv_norm(const nn::Scope& net, const ig::Tensor& x, int filters, int size, int stride) {
  const nn::ConvOptions options{.stride = stride, .padding = size / 2, .bias = false};
  return nn::batch_norm(net / "norm", nn::conv2d(net / "conv", x, filters, size, options));
}

ig::Tensor residual(const nn::Scope& net, const ig::Tensor& x, int filters, int stride) {
  const ig::Tensor hidden = ig::relu(conv_norm(net / "first", x, filters, 3, stride));
  const bool same_shape = stride == 1 && x.dim(-1) == filters;
  const ig::Tensor skip = same_shape ? x : conv_norm(net / "skip", x, filters, 1, stride);
  return ig::relu(conv_norm(net / "second", hidden, filters, 3, 1) + skip);
}

ig::Tensor resnet(const nn::Scope& net, const ig::Tensor& images) {
  ig::Tensor x = nn::max_pool(ig::relu(conv_norm(net / "stem", images, 8, 3, 1)), 2);
  x = residual(net / "block1", x, 8, 1);
  x = residual(net / "block2", x, 16, 2);
  return nn::linear(net / "head", nn::global_avg_pool(x), Shapes::kKinds);
}

ig::Tensor noisy(const ig::Tensor& images) {
  return images + ig::random::normal(images.shape(), 0, 0.3);
}

int main(int argc, char** argv) {
  const std::string device = parse_arguments(argc, argv).device;
  const nn::Weights weights(/*seed=*/0);
  const nn::Scope net = weights.training();
  const Shapes batch(32);
  const ig::Tensor loss =
      nn::cross_entropy(resnet(net, noisy(batch.images)), batch.kinds, {.label_smoothing = 0.1});
  const ig::optim::Adam adam({.lr = 1e-2});
  const ig::Function step =
      ig::compile({}, {loss}, {.updates = adam.minimize(loss, net), .device = device});
  for (int i = 0; i < 150; ++i) step();

  const Shapes test(1000);
  const ig::Tensor answers = ig::argmax(resnet(weights.inference(), noisy(test.images)), -1);
  const ig::Tensor right = ig::mean(ig::astype(answers == test.kinds, ig::float32));
  const auto accuracy = ig::compile({}, {right}, {.device = device})()[0].item<double>();
  std::cout << "accuracy on new images: " << accuracy << '\n';
  return accuracy > 0.95 ? 0 : 1;
}

// A convolutional autoencoder squeezes images of 144 pixels through 8 numbers. It learns from noisy
// copies, and so learns to remove noise.

#include <ingot/core.h>

#include <iostream>

#include "arguments.h"
#include "shapes.h"

namespace ig = ingot;
namespace nn = ingot::nn;

constexpr double kNoise = 0.3;

ig::Tensor encode(const nn::Scope& net, const ig::Tensor& images) {
  const nn::ConvOptions halve{.stride = 2, .padding = 1};
  ig::Tensor x = ig::elu(nn::conv2d(net / "first", images, 8, 3, halve));
  x = ig::elu(nn::conv2d(net / "second", x, 16, 3, halve));
  return nn::linear(net / "code", nn::flatten(x), 8);
}

/// The logits of the pixels. It shows both ways to double an image's sides.
ig::Tensor decode(const nn::Scope& net, const ig::Tensor& code) {
  constexpr int kSide = Shapes::kSide / 4;
  ig::Tensor x = ig::elu(nn::linear(net / "spread", code, kSide * kSide * 16));
  x = nn::upsample(ig::reshape(x, {-1, kSide, kSide, 16}), 2);
  x = ig::elu(nn::conv2d(net / "first", x, 8, 3, {.padding = 1}));
  return nn::conv_transpose2d(net / "second", x, 1, 4, {.stride = 2, .padding = 1});
}

/// The noise is added in training alone.
ig::Tensor restore(const nn::Scope& net, const ig::Tensor& images) {
  return decode(net / "decoder", encode(net / "encoder", nn::gaussian_noise(net, images, kNoise)));
}

int main(int argc, char** argv) {
  const std::string device = parse_arguments(argc, argv).device;
  const nn::Weights weights(/*seed=*/0);
  const nn::Scope net = weights.training();
  const ig::Tensor images = Shapes(12).images;
  const ig::Tensor loss = nn::binary_cross_entropy_with_logits(restore(net, images), images);
  const ig::optim::Adam adam({.lr = 1e-2});
  const ig::Function step =
      ig::compile({}, {loss}, {.updates = adam.minimize(loss, net), .device = device});
  for (int i = 0; i < 400; ++i) step();

  const ig::Tensor clean = Shapes(200).images;
  const ig::Tensor noisy = clean + ig::random::normal(clean.shape(), 0, kNoise);
  const ig::Tensor restored = ig::sigmoid(restore(weights.inference(), noisy));
  const ig::Tensors errors = ig::compile(
      {}, {nn::mse_loss(noisy, clean), nn::mse_loss(restored, clean)}, {.device = device})();
  std::cout << "squared error per pixel: " << errors[0] << " with noise, " << errors[1]
            << " restored\n";
  return errors[1].item<double>() < errors[0].item<double>() / 5 ? 0 : 1;
}

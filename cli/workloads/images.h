#pragma once

#include <ingot/ingot.h>

#include <array>

namespace ingot::cli {

inline Tensors random_images(const Shape& shape, std::int64_t classes) {
  return evaluate({random::normal(shape), random::integers({shape[0]}, 0, classes)});
}

inline Tensor conv_pool(const nn::Scope& scope, const Tensor& x, int filters) {
  return relu(nn::max_pool(nn::conv2d(scope, x, filters, 3, {.padding = 1}), 2));
}

/// The multiply-adds of one image in a residual block, which has `side` pixels a side.
inline double block_products(int side, int before, int after) {
  return 1.0 * side * side * after * (9 * before + 9 * after + (before == after ? 0 : before));
}

inline Tensor conv_norm(const nn::Scope& scope, const Tensor& x, int filters, int size,
                        int stride) {
  const Tensor y = nn::conv2d(scope / "conv", x, filters, size,
                              {.stride = stride, .padding = size / 2, .bias = false});
  return nn::batch_norm(scope / "norm", y, {.track_running_stats = false});
}

inline Tensor basic_block(const nn::Scope& scope, const Tensor& x, int filters, int stride) {
  const Tensor first = swish(conv_norm(scope / "first", x, filters, 3, stride));
  const Tensor second = conv_norm(scope / "second", first, filters, 3, 1);
  return swish(second + (stride > 1 ? conv_norm(scope / "skip", x, filters, 1, stride) : x));
}

struct Cnn {
  int batch;
  int side;
  std::array<int, 3> channels;
  int hidden;
  int classes;

  double flops() const {
    const auto pixels = [&](int shrunk) { return (side / shrunk) * (side / shrunk); };
    return 2.0 * batch *
           (2 * pixels(1) * 9 * channels[0] * channels[1] +
            3 * (pixels(2) * 9 * channels[1] * channels[2] +
                 (pixels(4) * channels[2] + classes) * hidden));
  }

  Tensors random_batch() const { return random_images({batch, side, side, channels[0]}, classes); }

  Function build(const nn::Scope& net, CompileOptions options) const {
    const Tensor x = input("x", {"batch", side, side, channels[0]});
    const Tensor y = input("y", {"batch"}, int64);
    const Tensor first = conv_pool(net / "first", x, channels[1]);
    const Tensor second = conv_pool(net / "second", first, channels[2]);
    const Tensor features = relu(nn::linear(net / "hidden", nn::flatten(second), hidden));
    const Tensor loss = nn::cross_entropy(nn::linear(net / "head", features, classes), y);
    options.updates = optim::Adam({.lr = 1e-3}).minimize(loss, net);
    return compile({x, y}, {loss}, options);
  }
};

struct ResNet {
  int batch;
  int side;
  std::array<int, 3> channels;
  int classes;

  double flops() const {
    return 2.0 * batch *
           (2 * side * side * 27 * channels[0] +
            3 * (block_products(side, channels[0], channels[0]) +
                 block_products((side + 1) / 2, channels[0], channels[1]) +
                 block_products((side + 3) / 4, channels[1], channels[2])));
  }

  Tensors random_batch() const { return random_images({batch, side, side, 3}, classes); }

  Function build(const nn::Scope& net, CompileOptions options) const {
    const Tensor x = input("x", {"batch", side, side, 3});
    const Tensor y = input("y", {"batch"}, int64);
    Tensor features = swish(conv_norm(net / "stem", x, channels[0], 3, 1));
    for (int i = 0; i < std::ssize(channels); ++i)
      features = basic_block(net / std::to_string(i), features, channels[i], i == 0 ? 1 : 2);
    const Tensor logits = nn::linear(net / "head", nn::global_avg_pool(features), classes);
    const Tensor loss = nn::cross_entropy(logits, y);
    options.updates = optim::SGD({.lr = 1e-2, .momentum = 0.9}).minimize(loss, net);
    return compile({x, y}, {loss}, options);
  }
};

}  // namespace ingot::cli

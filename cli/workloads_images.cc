#include "workloads_images.h"

#include <ingot/nn/normalization.h>
#include <ingot/nn/pooling.h>

namespace ingot::cli {
namespace {

Tensors random_images(const Shape& shape, std::int64_t classes) {
  return evaluate({random::normal(shape), random::integers({shape[0]}, 0, classes)});
}

namespace cnn {

constexpr int kBatch = 64;
constexpr int kSide = 28;
constexpr int kChannels[] = {1, 32, 64};
constexpr int kHidden = 128;
constexpr int kClasses = 10;
constexpr int kPixels[] = {kSide * kSide, kSide* kSide / 4, kSide* kSide / 16};
constexpr double kFlops = 2.0 * kBatch *
                          (2 * kPixels[0] * 9 * kChannels[0] * kChannels[1] +
                           3 * (kPixels[1] * 9 * kChannels[1] * kChannels[2] +
                                (kPixels[2] * kChannels[2] + kClasses) * kHidden));

Tensors batch() { return random_images({kBatch, kSide, kSide, kChannels[0]}, kClasses); }

Tensor stage(const nn::Scope& scope, const Tensor& x, int filters) {
  return relu(nn::max_pool(nn::conv2d(scope, x, filters, 3, {.padding = 1}), 2));
}

Function build(const nn::Scope& net, CompileOptions options) {
  const Tensor x = input("x", {"batch", kSide, kSide, kChannels[0]});
  const Tensor y = input("y", {"batch"}, int64);
  const Tensor first = stage(net / "first", x, kChannels[1]);
  const Tensor second = stage(net / "second", first, kChannels[2]);
  const Tensor hidden = relu(nn::linear(net / "hidden", nn::flatten(second), kHidden));
  const Tensor loss = nn::cross_entropy(nn::linear(net / "head", hidden, kClasses), y);
  options.updates = optim::Adam({.lr = 1e-3}).minimize(loss, net);
  return compile({x, y}, {loss}, options);
}

}  // namespace cnn

namespace resnet {

constexpr int kBatch = 64;
constexpr int kSide = 32;
constexpr int kChannels[] = {16, 32, 64};
constexpr int kClasses = 10;

/// The multiply-adds of one image in a residual block, which has `side` pixels a side.
constexpr double block_products(int side, int before, int after) {
  return 1.0 * side * side * after * (9 * before + 9 * after + (before == after ? 0 : before));
}

constexpr double kFlops = 2.0 * kBatch *
                          (2 * kSide * kSide * 27 * kChannels[0] +
                           3 * (block_products(kSide, kChannels[0], kChannels[0]) +
                                block_products(kSide / 2, kChannels[0], kChannels[1]) +
                                block_products(kSide / 4, kChannels[1], kChannels[2])));

Tensors batch() { return random_images({kBatch, kSide, kSide, 3}, kClasses); }

Tensor conv_norm(const nn::Scope& scope, const Tensor& x, int filters, int size, int stride) {
  const Tensor y = nn::conv2d(scope / "conv", x, filters, size,
                              {.stride = stride, .padding = size / 2, .bias = false});
  return nn::batch_norm(scope / "norm", y, {.track_running_stats = false});
}

Tensor block(const nn::Scope& scope, const Tensor& x, int filters, int stride) {
  const Tensor first = swish(conv_norm(scope / "first", x, filters, 3, stride));
  const Tensor second = conv_norm(scope / "second", first, filters, 3, 1);
  return swish(second + (stride > 1 ? conv_norm(scope / "skip", x, filters, 1, stride) : x));
}

Function build(const nn::Scope& net, CompileOptions options) {
  const Tensor x = input("x", {"batch", kSide, kSide, 3});
  const Tensor y = input("y", {"batch"}, int64);
  Tensor features = swish(conv_norm(net / "stem", x, kChannels[0], 3, 1));
  for (int i = 0; i < std::ssize(kChannels); ++i)
    features = block(net / std::to_string(i), features, kChannels[i], i == 0 ? 1 : 2);
  const Tensor logits = nn::linear(net / "head", nn::global_avg_pool(features), kClasses);
  const Tensor loss = nn::cross_entropy(logits, y);
  options.updates = optim::SGD({.lr = 1e-2, .momentum = 0.9}).minimize(loss, net);
  return compile({x, y}, {loss}, options);
}

}  // namespace resnet
}  // namespace

Workload cnn_workload() { return {"cnn", cnn::kFlops, cnn::batch, cnn::build}; }
Workload resnet_workload() { return {"resnet", resnet::kFlops, resnet::batch, resnet::build}; }

}  // namespace ingot::cli

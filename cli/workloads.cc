#include "workloads.h"

namespace ingot::cli {
namespace {

Tensor random_labels(std::int64_t count, std::int64_t classes) {
  return astype(random::uniform({count}, 0, classes), int64);
}

namespace mlp {

constexpr int kBatch = 64;
constexpr int kSizes[] = {784, 256, 128, 10};
constexpr double kFlops =
    2.0 * kBatch * (2 * kSizes[0] * kSizes[1] + 3 * kSizes[2] * (kSizes[1] + kSizes[3]));

Tensors batch() {
  return evaluate({random::normal({kBatch, kSizes[0]}), random_labels(kBatch, kSizes[3])});
}

Function build(const nn::Scope& net, CompileOptions options) {
  const Tensor x = input("x", {"batch", kSizes[0]});
  const Tensor y = input("y", {"batch"}, int64);
  const Tensor first = relu(nn::linear(net / "first", x, kSizes[1]));
  const Tensor second = relu(nn::linear(net / "second", first, kSizes[2]));
  const Tensor loss = nn::cross_entropy(nn::linear(net / "head", second, kSizes[3]), y);
  options.updates = optim::Adam({.lr = 1e-3}).minimize(loss, net);
  return compile({x, y}, {loss}, options);
}

}  // namespace mlp

constexpr Workload kWorkloads[] = {
    {"mlp", mlp::kFlops, mlp::batch, mlp::build},
};

}  // namespace

std::span<const Workload> workloads() { return kWorkloads; }

}  // namespace ingot::cli

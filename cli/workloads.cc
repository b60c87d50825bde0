#include "workloads.h"

#include <ingot/ops/creation.h>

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

namespace gp {

constexpr int kPoints = 512;
constexpr int kDims = 8;
constexpr double kFlops = 1.0 * kPoints * kPoints * kPoints;

Tensors batch() {
  return evaluate({random::normal({kPoints, kDims}), random::normal({kPoints, 1})});
}

Function build(const nn::Scope& net, CompileOptions options) {
  const Tensor x = input("x", {kPoints, kDims});
  const Tensor y = input("y", {kPoints, 1});
  // The logarithms of a length scale for each dimension, of the variance and of the noise.
  const Tensor logs = net.parameter("logs", {kDims + 2}, nn::init::constant(0));
  const Tensor z = x * exp(-slice(logs, 0, {0, kDims}));
  const Tensor squares = sum(z * z, 1);
  const Tensor distance = expand_dims(squares, 1) + squares - matmul(2 * z, matrix_transpose(z));
  const Tensor kernel = exp(slice(logs, 0, {kDims, kDims + 1}) - 0.5 * distance) +
                        exp(slice(logs, 0, {kDims + 1})) * eye(kPoints);
  const Tensor factor = linalg::cholesky(kernel);
  const Tensor white = linalg::solve_triangular(factor, y);
  const Tensor loss = 0.5 * sum(square(white)) + sum(log(linalg::diagonal(factor)));
  options.updates = optim::Adam({.lr = 1e-3}).minimize(loss, net);
  return compile({x, y}, {loss}, options);
}

}  // namespace gp

constexpr Workload kWorkloads[] = {
    {"mlp", mlp::kFlops, mlp::batch, mlp::build},
    {"gp", gp::kFlops, gp::batch, gp::build},
};

}  // namespace

std::span<const Workload> workloads() { return kWorkloads; }

}  // namespace ingot::cli

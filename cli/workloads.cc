#include "workloads.h"

#include <ingot/ops/creation.h>

#include "workloads_gpt.h"
#include "workloads_images.h"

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

namespace textcnn {

constexpr int kBatch = 50;
constexpr int kLength = 37;
constexpr int kWords = 9448;
constexpr int kEmbed = 300;
constexpr int kFilters = 100;
constexpr int kClasses = 6;
constexpr int kTaps = 3 * (kLength - 2) + 4 * (kLength - 3) + 5 * (kLength - 4);
// As for the peers, this counts a dense backward pass.
constexpr double kFlops = 6.0 * kBatch * kTaps * kEmbed * kFilters;

Tensors batch() {
  return evaluate({reshape(random_labels(kBatch * kLength, kWords), {kBatch, kLength}),
                   random_labels(kBatch, kClasses)});
}

Function build(const nn::Scope& net, CompileOptions options) {
  const Tensor x = input("x", {"batch", "time"}, int64);
  const Tensor y = input("y", {"batch"}, int64);
  const Tensor words = nn::embedding(net / "table", x, {.rows = kWords, .width = kEmbed});
  const Tensor pooled =
      nn::text_cnn(net / "convs", words, {}, {.widths = {3, 4, 5}, .filters = kFilters});
  const Tensor logits = nn::linear(net / "head", nn::dropout(net / "dropout", pooled), kClasses);
  const Tensor loss = nn::cross_entropy(logits, y);
  options.updates = optim::Adagrad({.lr = 1e-2}).minimize(loss, net);
  return compile({x, y}, {loss}, options);
}

}  // namespace textcnn

/// The peers' batches are time first, and their cells have one bias.
Tensor swap_batch_and_time(const Tensor& x) { return permute_dims(x, {1, 0, 2}); }

namespace rnn {

constexpr int kBatch = 16;
constexpr int kSteps = 100;
constexpr int kInputs = 16;
constexpr int kHidden = 64;
constexpr double kFlops = 2.0 * kBatch * kSteps * kHidden * (2 * kInputs + 3 * kHidden);

Tensors batch() {
  return evaluate({random::normal({kSteps, kBatch, kInputs}), random::normal({kSteps, kBatch, 1})});
}

Function build(const nn::Scope& net, CompileOptions options) {
  const Tensor x = input("x", {"time", "batch", kInputs});
  const Tensor y = input("y", {"time", "batch", 1});
  const Tensor states =
      nn::rnn(net / "cell", swap_batch_and_time(x), kHidden, {.hidden_bias = false}).outputs;
  const Tensor loss = nn::mse_loss(nn::linear(net / "head", swap_batch_and_time(states), 1), y);
  options.updates = optim::Adam({.lr = 1e-3}).minimize(loss, net);
  return compile({x, y}, {loss}, options);
}

}  // namespace rnn

namespace ctc {

constexpr int kBatch = 16;
constexpr int kSteps = 100;
constexpr int kInputs = 40;
constexpr int kHidden = 128;
constexpr int kSymbols = 29;
constexpr int kLabels = 20;
constexpr double kFlops =
    4.0 * kBatch * kSteps * kHidden * (2 * 4 * kInputs + 3 * (4 * kHidden + kSymbols));

Tensors batch() {
  return evaluate({random::normal({kSteps, kBatch, kInputs}),
                   random::integers({kBatch, kLabels}, 1, kSymbols)});
}

Function build(const nn::Scope& net, CompileOptions options) {
  const Tensor x = input("x", {"time", "batch", kInputs});
  const Tensor y = input("y", {"batch", "labels"}, int64);
  const nn::Recurrent read = nn::lstm(net / "lstm", swap_batch_and_time(x), kHidden,
                                      {.direction = nn::Direction::both, .hidden_bias = false});
  const Tensor logits = nn::linear(net / "head", swap_batch_and_time(read.outputs), kSymbols);
  const auto each = [&](const Dim& length) { return broadcast_to(length, {y.dim(0)}); };
  const Tensor loss = nn::ctc_loss(swap_batch_and_time(logits), y, each(x.dim(0)), each(y.dim(1)));
  options.updates = optim::Adam({.lr = 1e-3}).minimize(loss, net);
  return compile({x, y}, {loss}, options);
}

}  // namespace ctc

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

}  // namespace

std::span<const Workload> workloads() {
  static const Workload kWorkloads[] = {
      {"mlp", mlp::kFlops, mlp::batch, mlp::build},
      {"textcnn", textcnn::kFlops, textcnn::batch, textcnn::build},
      cnn_workload(),
      resnet_workload(),
      {"rnn", rnn::kFlops, rnn::batch, rnn::build},
      {"ctc", ctc::kFlops, ctc::batch, ctc::build},
      gpt_workload(),
      {"gp", gp::kFlops, gp::batch, gp::build},
  };
  return kWorkloads;
}

}  // namespace ingot::cli

#include "workloads_gpt.h"

namespace ingot::cli {
namespace {
namespace gpt {

constexpr int kBatch = 12;
constexpr int kContext = 64;
constexpr int kSymbols = 65;
constexpr int kWidth = 128;
constexpr int kHeads = 4;
constexpr int kLayers = 4;
// As for the peers, this counts the scores that the causal mask hides.
constexpr double kFlops =
    6.0 * kBatch * kContext * kWidth * (kLayers * (12 * kWidth + 2 * kContext) + kSymbols);

Tensors batch() {
  const auto symbols = [] { return random::integers({kBatch, kContext}, 0, kSymbols); };
  return evaluate({symbols(), symbols()});
}

Function build(const nn::Scope& net, CompileOptions options) {
  const Tensor x = input("x", {"batch", kContext}, int64);
  const Tensor y = input("y", {"batch", kContext}, int64);
  const Tensor position = net.parameter("position", {kContext, kWidth}, nn::init::normal(0, 0.02));
  Tensor state = nn::embedding(net / "table", x, {.rows = kSymbols, .width = kWidth}) + position;
  for (int i = 0; i < kLayers; ++i) {
    const nn::Scope block = net / std::to_string(i);
    // Only to make their parameters first, as the peer's block does.
    for (const char* norm : {"norm1", "norm2"}) nn::layer_norm(block / norm, state);
    state = nn::transformer_block(block, state, {.heads = kHeads, .causal = true});
  }
  const Tensor logits = nn::linear(net / "head", nn::layer_norm(net / "norm", state), kSymbols);
  const Tensor loss = nn::cross_entropy(logits, y);
  options.updates = optim::AdamW({.lr = 1e-3}).minimize(loss, net);
  return compile({x, y}, {loss}, options);
}

}  // namespace gpt
}  // namespace

Workload gpt_workload() { return {"gpt", gpt::kFlops, gpt::batch, gpt::build}; }

}  // namespace ingot::cli

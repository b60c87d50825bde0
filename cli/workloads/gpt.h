#pragma once

#include <ingot/ingot.h>

namespace ingot::cli {

struct Gpt {
  int batch;
  int context;
  int vocab;
  int width;
  int heads;
  int layers;

  double flops() const {
    // As for the peers, this counts the scores that the causal mask hides.
    return 6.0 * batch * context * width * (layers * (12 * width + 2 * context) + vocab);
  }

  Tensors random_batch() const {
    const auto draw = [&] { return random::integers({batch, context}, 0, vocab); };
    return evaluate({draw(), draw()});
  }

  Function build(const nn::Scope& net, CompileOptions options) const {
    const Tensor x = input("x", {"batch", context}, int64);
    const Tensor y = input("y", {"batch", context}, int64);
    const Tensor position = net.parameter("position", {context, width}, nn::init::normal(0, 0.02));
    Tensor state = nn::embedding(net / "table", x, {.rows = vocab, .width = width}) + position;
    for (int i = 0; i < layers; ++i) {
      const nn::Scope block = net / std::to_string(i);
      // Only to make their parameters first, as the peer's block does.
      for (const char* norm : {"norm1", "norm2"}) nn::layer_norm(block / norm, state);
      state = nn::transformer_block(block, state, {.heads = heads, .causal = true});
    }
    const Tensor logits = nn::linear(net / "head", nn::layer_norm(net / "norm", state), vocab);
    const Tensor loss = nn::cross_entropy(logits, y);
    options.updates = optim::AdamW({.lr = 1e-3}).minimize(loss, net);
    return compile({x, y}, {loss}, options);
  }
};

}  // namespace ingot::cli

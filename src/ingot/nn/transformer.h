#pragma once

#include <functional>

#include "ingot/nn/key_value_cache.h"
#include "ingot/nn/weights.h"

namespace ingot::nn {

struct TransformerOptions {
  std::int64_t heads = 1;
  /// The width inside the feed-forward branch. 0 means four times the features.
  std::int64_t hidden = 0;
  /// Applied in training to the attention weights, the hidden layer and each branch's output.
  double dropout = 0;
  // These four are for the self-attention; see `multi_head_attention`.
  bool causal = false;
  Tensor lengths;
  Tensor mask;
  bool rotary = false;
  /// If true, layer norm comes before each branch. If false, it follows each residual sum.
  bool norm_first = true;
  /// By default `gelu`.
  std::function<Tensor(const Tensor&)> activation;
  /// Whether the linear layers and the normalizations have a bias.
  bool bias = true;
  /// Sequences [batch, keys, features] to attend to after x itself, as a decoder does.
  Tensor memory;
  Tensor memory_lengths;
  KeyValueCache* cache = nullptr;
};

/// Residual branches on x [batch, time, features]: self-attention, cross-attention if there is a
/// memory, and a feed-forward network. The parameters are those of PyTorch's
/// TransformerEncoderLayer, or with a memory its TransformerDecoderLayer; the defaults are GPT's.
Tensor transformer_block(const Scope& scope, const Operand& x,
                         const TransformerOptions& options = {});

}  // namespace ingot::nn

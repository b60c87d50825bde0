#include "ingot/nn/transformer.h"

#include "ingot/base/format.h"
#include "ingot/graph/elementwise.h"
#include "ingot/nn/attention.h"
#include "ingot/nn/layers.h"
#include "ingot/nn/lengths.h"
#include "ingot/nn/normalization.h"
#include "ingot/ops/activations.h"

namespace ingot::nn {

Tensor transformer_block(const Scope& scope, const Operand& x, const TransformerOptions& options) {
  check_sequences("transformer_block", x);
  if (options.hidden < 0 || !x.dim(2).is_constant()) {
    fail("transformer_block: expected fixed features and a hidden width from 0, got {} and {}.",
         x.shape(), options.hidden);
  }
  if (options.memory_lengths.defined() && !options.memory.defined())
    fail("transformer_block: there are memory_lengths, but no memory.");
  Tensor y = x;
  if (options.lengths.defined())
    y = where(within_lengths(x, checked_lengths("transformer_block", x, options.lengths)), x, 0);

  int branches = 0;
  const auto add = [&](const std::function<Tensor(const Tensor&)>& branch) {
    const std::string number = std::to_string(++branches);
    const auto normalized = [&](const Tensor& z) {
      return layer_norm(scope / ("norm" + number), z, {.bias = options.bias});
    };
    const Tensor change = branch(options.norm_first ? normalized(y) : y);
    y = y + dropout(scope / ("dropout" + number), change, options.dropout);
    if (!options.norm_first) y = normalized(y);
  };

  add([&](const Tensor& z) {
    return multi_head_attention(scope / "self_attn", z,
                                {.heads = options.heads,
                                 .dropout = options.dropout,
                                 .causal = options.causal,
                                 .lengths = options.lengths,
                                 .mask = options.mask,
                                 .rotary = options.rotary,
                                 .bias = options.bias,
                                 .cache = options.cache});
  });
  if (options.memory.defined()) {
    add([&](const Tensor& z) {
      return multi_head_attention(scope / "multihead_attn", z,
                                  {.heads = options.heads,
                                   .dropout = options.dropout,
                                   .lengths = options.memory_lengths,
                                   .memory = options.memory,
                                   .bias = options.bias});
    });
  }
  add([&](const Tensor& z) {
    const std::int64_t width = x.dim(2).value();
    const Tensor up = linear(scope / "linear1", z, options.hidden > 0 ? options.hidden : 4 * width,
                             {.bias = options.bias});
    const Tensor active = options.activation ? options.activation(up) : gelu(up);
    return linear(scope / "linear2", dropout(scope / "dropout", active, options.dropout), width,
                  {.bias = options.bias});
  });
  return y;
}

}  // namespace ingot::nn

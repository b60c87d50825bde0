#pragma once

#include "ingot/nn/weights.h"

namespace ingot::nn {

struct LinearOptions {
  bool bias = true;
  /// By default both are uniform within 1 / sqrt(inputs), as in PyTorch.
  Initializer weight_init;
  Initializer bias_init;
};

/// x times the transpose of `weight` [features, inputs], plus `bias`, over the last axis of x.
Tensor linear(const Scope& scope, const Operand& x, std::int64_t features,
              const LinearOptions& options = {});

struct LayerNormOptions {
  double eps = 1e-5;
  /// Whether there is a `weight`, which starts as ones, and with it a `bias`.
  bool affine = true;
  bool bias = true;
};

/// x with mean 0 and variance 1 over its last axis, times `weight`, plus `bias`.
Tensor layer_norm(const Scope& scope, const Operand& x, const LayerNormOptions& options = {});

/// In training, zeroes each element with probability `rate` and scales the others to keep the mean.
Tensor dropout(const Scope& scope, const Operand& x, double rate = 0.5);

/// [batch, ..., channels] to [batch, features], in PyTorch's order: channel by channel.
Tensor flatten(const Operand& x);

}  // namespace ingot::nn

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

struct PreluOptions {
  /// Whether each channel, along the last axis, has a slope of its own.
  bool per_channel = false;
  double init = 0.25;
};

/// `leaky_relu` with a learned slope, `weight`.
Tensor prelu(const Scope& scope, const Operand& x, const PreluOptions& options = {});

/// In training, zeroes each element with probability `rate` and scales the others to keep the mean.
Tensor dropout(const Scope& scope, const Operand& x, double rate = 0.5);

/// In training, adds normally distributed noise to each element.
Tensor gaussian_noise(const Scope& scope, const Operand& x, double stddev);

/// [batch, ..., channels] to [batch, features], in PyTorch's order: channel by channel.
Tensor flatten(const Operand& x);

}  // namespace ingot::nn

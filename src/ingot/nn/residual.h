#pragma once

#include <functional>

#include "ingot/nn/weights.h"

namespace ingot::nn {

struct ResidualOptions {
  /// The stride of the first convolution.
  std::int64_t stride = 1;
  /// By default `relu`.
  std::function<Tensor(const Tensor&)> activation;
};

/// A ResNet's basic block on [batch, height, width, channels]: x plus two 3 x 3 convolutions of it,
/// each with batch normalization. If the shape changes, x goes through a 1 x 1 convolution. The
/// scopes are torchvision's: `conv1`, `bn1`, `conv2`, `bn2`, `downsample.0` and `downsample.1`.
Tensor residual_block(const Scope& scope, const Operand& x, std::int64_t filters,
                      const ResidualOptions& options = {});

}  // namespace ingot::nn

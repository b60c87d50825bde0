#pragma once

// What the two kernels of normalize and normalize_backward share.

#include <optional>

#include "ingot/cpu/runtime/kernel.h"
#include "ingot/graph/layers/normalization.h"

namespace ingot::cpu {

/// A step's operands and results by name, for given sizes.
struct NormalizeStep {
  NormalizeStep(const Step& step, const Sizes& sizes);

  double elements() const { return static_cast<double>(examples * positions * channels); }

  prim::Normalization how;
  bool forward;
  std::int64_t examples;
  std::int64_t positions;
  std::int64_t channels;
  Place x;
  Place weight;
  /// The bias in the forward pass, and y's gradient in the backward pass.
  Place third;
  /// y, or the gradient of x.
  Place out;
  Place mean;
  Place variance;
  /// In the backward pass, the gradients of the weight and the bias.
  Place of_weight;
  Place of_bias;
  std::optional<Place> mask;
};

/// The kernel for statistics over positions.
Task normalize_groups_task(const NormalizeStep& step, DType dtype, const LayerSimd& kernels);

}  // namespace ingot::cpu

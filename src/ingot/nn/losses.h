#pragma once

#include "ingot/graph/tensor.h"

namespace ingot::nn {

enum class Reduction : std::uint8_t { mean, sum, none };

struct LossOptions {
  Reduction reduction = Reduction::mean;
};

/// The negative log-likelihood of `targets` under softmax(logits), over the last axis. Targets are
/// class numbers, without that axis, or probabilities, with it. A number out of range fails the
/// call.
Tensor cross_entropy(const Operand& logits, const Operand& targets, LossOptions options = {});

/// The squared difference. The shapes must be equal: here, broadcasting is nearly always a mistake.
Tensor mse_loss(const Operand& predictions, const Operand& targets, LossOptions options = {});

/// The logistic loss: the negative log-likelihood of targets from 0 to 1 under sigmoid(logits).
Tensor binary_cross_entropy_with_logits(const Operand& logits, const Operand& targets,
                                        LossOptions options = {});

}  // namespace ingot::nn

#pragma once

#include <optional>

#include "ingot/graph/tensor.h"

namespace ingot::nn {

enum class Reduction : std::uint8_t { mean, sum, none };

struct LossOptions {
  Reduction reduction = Reduction::mean;
};

/// sum(losses) / sum(counts), such as a mean over the tokens that are not padding. If the counts
/// sum to 0, it is sum(losses). In a distributed `fit`, it divides by the counts of all ranks.
Tensor mean_per(const Operand& losses, const Operand& counts);

struct CrossEntropyOptions {
  /// The share of each target that is spread evenly over the classes.
  double label_smoothing = 0;
  /// [classes]. With class numbers, the mean divides by the sum of the targets' weights.
  Tensor class_weights;
  /// Targets with this number add nothing and are not counted. If all are ignored, the mean is 0.
  std::optional<std::int64_t> ignore;
  Reduction reduction = Reduction::mean;
};

/// The negative log-likelihood of `targets` under softmax(logits), over the last axis. Targets are
/// class numbers, without that axis, or probabilities, with it. A bad number fails the call.
Tensor cross_entropy(const Operand& logits, const Operand& targets,
                     const CrossEntropyOptions& options = {});

/// The squared difference. The shapes must be equal: here, broadcasting is nearly always a mistake.
Tensor mse_loss(const Operand& predictions, const Operand& targets, LossOptions options = {});

/// The absolute difference.
Tensor l1_loss(const Operand& predictions, const Operand& targets, LossOptions options = {});

struct HuberOptions {
  double delta = 1;
  Reduction reduction = Reduction::mean;
};

/// Half the squared difference up to `delta`, and a straight line from there.
Tensor huber_loss(const Operand& predictions, const Operand& targets, HuberOptions options = {});

/// The logistic loss: the negative log-likelihood of targets from 0 to 1 under sigmoid(logits).
Tensor binary_cross_entropy_with_logits(const Operand& logits, const Operand& targets,
                                        LossOptions options = {});

struct KlOptions {
  /// Whether the targets are logarithms too.
  bool log_target = false;
  /// Sums over the last axis first. The mean is then the divergence per example, as PyTorch's
  /// "batchmean" is, and not per element.
  bool sum_classes = false;
  Reduction reduction = Reduction::mean;
};

/// The terms of the Kullback-Leibler divergence: targets * (log(targets) - log_probabilities), and
/// 0 where a target is 0.
Tensor kl_div(const Operand& log_probabilities, const Operand& targets, KlOptions options = {});

struct CosineOptions {
  double margin = 0;
  Reduction reduction = Reduction::mean;
};

/// With c the cosine between `a` and `b` along their last axis: 1 - c where the target is positive,
/// and otherwise max(0, c - margin). There is a target for each pair, or one number.
Tensor cosine_embedding_loss(const Operand& a, const Operand& b, const Operand& targets,
                             CosineOptions options = {});

}  // namespace ingot::nn

#pragma once

// How good predictions are, by scikit-learn's definitions. Each function reads its tensors, targets
// first, and sums in float64. Labels are whole numbers, in any shape.

#include <cstdint>
#include <optional>
#include <vector>

#include "ingot/graph/tensor.h"

namespace ingot::metrics {

/// The share of predicted labels that are right.
double accuracy(const Operand& targets, const Operand& predictions);

/// The share of targets [...] that are among the `k` highest of their scores [..., classes]. Of
/// equal scores the first counts as higher, as in `argmax`. A target that is no class is a miss.
double top_k_accuracy(const Operand& targets, const Operand& scores, std::int64_t k);

/// [classes, classes] of int64: how often the label of the row was predicted as that of the column.
/// By default, there is one class more than the largest label.
Tensor confusion_matrix(const Operand& targets, const Operand& predictions,
                        std::optional<std::int64_t> classes = {});

/// The counts for one label. A score whose denominator is 0 is 0.
struct ClassCounts {
  double precision() const;
  double recall() const;
  double f1() const;

  std::int64_t label = 0;
  /// How often it is the target, the prediction, and both.
  std::int64_t actual = 0;
  std::int64_t predicted = 0;
  std::int64_t right = 0;
};

/// The counts for each label that occurs in either tensor, in ascending order.
std::vector<ClassCounts> class_counts(const Operand& targets, const Operand& predictions);

/// By default, a score is the plain mean over the labels that occur: the macro average.
struct ClassOptions {
  /// Score this label alone.
  std::optional<std::int64_t> positive;
  /// Weigh each label by how often it is the target.
  bool weighted = false;
};

/// Of the predictions of a label, the share that is right.
double precision(const Operand& targets, const Operand& predictions, ClassOptions options = {});
/// Of the examples of a label, the share that is found.
double recall(const Operand& targets, const Operand& predictions, ClassOptions options = {});
/// The harmonic mean of each label's precision and recall.
double f1(const Operand& targets, const Operand& predictions, ClassOptions options = {});

/// The chance that an example of a class scores higher for it than another example does, with ties
/// as half. Scores shaped like the targets are those of label 1 against label 0. With scores
/// [..., classes], it is the mean over the classes that occur. NaN if all targets are equal.
double roc_auc(const Operand& targets, const Operand& scores);

/// The root of the mean squared error.
double rmse(const Operand& targets, const Operand& predictions);
/// The mean absolute error.
double mae(const Operand& targets, const Operand& predictions);
/// 1 minus the ratio of the squared error to that of always predicting the targets' mean. If all
/// targets are equal, it is 1 for a perfect prediction and otherwise 0.
double r_squared(const Operand& targets, const Operand& predictions);

/// e to the mean cross-entropy of targets [...] under raw logits [..., classes].
double perplexity(const Operand& targets, const Operand& logits);

}  // namespace ingot::metrics

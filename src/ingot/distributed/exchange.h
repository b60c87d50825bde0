#pragma once

// From the graph of a step for one process to that of one rank among several.

#include <memory>
#include <vector>

#include "ingot/distributed/gathered_rows.h"
#include "ingot/graph/variable.h"

namespace ingot::distributed {

/// A step under conversion. Call the conversions that you want in the order in which they stand.
class StepGraph {
 public:
  /// `share` is a float64 scalar: this rank's fraction of the batch's examples.
  StepGraph(const Tensors& inputs, const Tensor& loss, const Updates& updates, Tensor share,
            std::shared_ptr<Communicator> ranks);

  /// Draws that have a row for each example go on from example `first`, an int64 scalar. Any other
  /// draw is the same on every rank, as it is one for the whole batch.
  void offset_draws(const Tensor& first);
  /// Sums over the batch, in the loss and so in its gradients, stand for those of the whole batch.
  /// Throws if there are gradients of such a loss that `minimize` did not take.
  void scale_sums();
  /// For ranks that train alone: one without examples has a gradient of zero.
  void rest_without_examples();
  /// Means over tokens, or with weights, divide by what the whole batch has of those.
  void share_divisors();
  /// The optimizers get the whole batch's gradients.
  void exchange_gradients(RowExchange& rows, bool one_bit);
  /// The loss, and whatever else would differ between ranks, becomes its mean over them.
  void average_the_rest();

  const Tensor& loss() const { return roots_[0]; }
  Updates updates() const;
  const std::vector<Variable>& trained() const { return trained_; }
  const std::vector<Variable>& residuals() const { return residuals_; }

 private:
  /// Throws at a hand-written rule, such as Adam, whose mean over the ranks is not that rule.
  void check_averageable() const;
  /// Zero on a rank without examples, even if `x` is not finite.
  Tensor weighted(const Tensor& x) const;
  /// Both are merged.
  Rows exchanged(RowExchange& exchange, const Rows& own) const;
  /// What replaces the marks of steps that keep to their rows.
  ById<Tensor> exchanged_entries(RowExchange& rows) const;
  Tensors summed(const std::vector<NodePtr>& marks) const;
  Tensors summed_in_one_bit(const std::vector<NodePtr>& marks);

  Tensors inputs_;
  Tensor share_;
  std::shared_ptr<Communicator> ranks_;
  std::vector<Variable> targets_;
  /// The loss, and the new values of the targets.
  Tensors roots_;
  /// In the order in which the backward pass is likely to reach them.
  std::vector<Variable> trained_;
  std::vector<Variable> residuals_;
  Updates residual_updates_;
};

}  // namespace ingot::distributed

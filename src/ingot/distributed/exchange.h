#pragma once

// Rewrites a training step that was written for one process into that of one rank among several. It
// works on the marks (graph/marks.h) that optimizers and losses leave in the graph.

#include <memory>
#include <vector>

#include "ingot/distributed/gathered_rows.h"
#include "ingot/graph/variable.h"

namespace ingot::distributed {

/// The graph while it is rewritten. Call the rewrites that you need in the order of their
/// declarations.
class StepGraph {
 public:
  /// `share` is a float64 scalar: this rank's fraction of the batch's examples.
  StepGraph(const Tensors& inputs, const Tensor& loss, const Updates& updates, Tensor share,
            std::shared_ptr<Communicator> ranks);

  /// Gives each example the random numbers that it would get in one process: a draw with a row for
  /// each example starts at row `first`, an int64 scalar. Other draws are the same on every rank.
  void offset_draws(const Tensor& first);
  /// Scales up the terms of the loss that sum over examples, and their gradients, from this rank's
  /// part to the whole batch. Throws if the gradients of such a loss do not come from `minimize`.
  void scale_sums();
  /// For ranks that do not exchange gradients: a rank that has no examples gets zero gradients.
  void rest_without_examples();
  /// Makes a mean over tokens, or a weighted mean, divide by the whole batch's count or weight.
  void share_divisors();
  /// Replaces each optimizer's gradients by their weighted sums over the ranks.
  void exchange_gradients(RowExchange& rows, bool one_bit);
  /// Averages over the ranks the loss, and every update that would still differ between them, such
  /// as running statistics.
  void average_the_rest();

  const Tensor& loss() const { return roots_[0]; }
  Updates updates() const;
  const std::vector<Variable>& trained() const { return trained_; }
  const std::vector<Variable>& residuals() const { return residuals_; }

 private:
  /// Throws at a hand-written rule, such as Adam, whose mean over the ranks is not that rule.
  void check_averageable() const;
  /// `x` times this rank's share. It is zero on a rank without examples, even if `x` is not finite.
  Tensor weighted(const Tensor& x) const;
  /// All ranks' rows of a sparse gradient. `own` must have no repeated ids, and the result has
  /// none.
  Rows exchanged(RowExchange& exchange, const Rows& own) const;
  /// Replacements for the marked ids and values of optimizers that update only some rows.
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

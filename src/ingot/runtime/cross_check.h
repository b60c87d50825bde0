#pragma once

#include "ingot/graph/variable.h"
#include "ingot/runtime/runner.h"

namespace ingot {

/// Implements `check_optimized`: runs the unoptimized graph beside the optimized plan. The former
/// commits no variables, so both see the same state and make the same random draws.
class CrossCheck {
 public:
  CrossCheck(const Graph& graph, std::vector<Variable> targets, const Backend& backend,
             const Signature& signature);

  /// Runs both. If they disagree, it gives the variables their old values back, and throws.
  /// The caller holds the variables' locks.
  Tensors run(Runner& optimized, std::span<const Tensor> arguments,
              const std::vector<std::int64_t>& sizes, Observer* observer);

 private:
  void compare(const Tensors& actual, const Tensors& expected) const;

  std::vector<Variable> targets_;
  std::vector<Site> sites_;  // of the results
  double tolerance_ = 0;
  Runner unoptimized_;
};

}  // namespace ingot

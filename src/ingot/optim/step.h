#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "ingot/graph/layers/rows.h"
#include "ingot/nn/weights.h"

namespace ingot::optim {

/// One parameter's part in a step. An optimizer's rule works element by element, and so need not
/// know whether it has all of the parameter or only the rows that were looked up.
class ParameterStep {
 public:
  /// `memory` is where the parameter's state is kept.
  ParameterStep(const Variable& parameter, const Tensor& its_gradient, nn::Scope memory);

  // For the rule.

  Tensor weight;
  Tensor gradient;
  /// float64 scalars. `count` is 1 in the first step.
  Tensor lr;
  Tensor count;
  double weight_decay = 0;

  /// gradient + weight_decay * weight.
  Tensor decayed_gradient() const;
  /// A float64 scalar in the weight's dtype.
  Tensor factor(const Operand& scalar) const;
  /// The old value of a remembered tensor like the weight, which starts as `initial`.
  Tensor recall(std::string_view name, double initial = 0) const;
  /// Gives that tensor a new value from its old one, and returns it.
  Tensor advance(std::string_view name, const std::function<Tensor(const Tensor&)>& rule,
                 double initial = 0);

  // For `Optimizer`, before and after the rule.

  /// Narrows the step to the rows of its gradient.
  void keep_to(const Rows& rows);
  /// Makes the gradient the mean over `calls` calls, and the step wait for the one that is `due`.
  /// With `rows`, it will change only those that any of the calls looked up.
  void accumulate(std::int64_t calls, const Tensor& due, const std::optional<Rows>& rows);
  /// For a table whose gradient is dense: leaves alone the rows in which that is zero.
  void skip_unused_rows();
  /// Adds a term to the gradient, in the rows that the step changes.
  void penalize(const Tensor& slope);
  /// All that changes, given the weight's new value.
  Updates finish(const Tensor& next) const;

 private:
  Variable remembered(std::string_view name, const Shape& shape, double initial) const;
  Update written(const Variable& variable, const Tensor& value) const;

  Variable parameter_;
  nn::Scope memory_;
  Updates state_;
  /// The rows that `weight` and `gradient` hold, if not all.
  std::optional<Rows> rows_;
  /// If there are any: which of them were looked up, and whether this call changes them.
  Tensor present_;
  Tensor changes_;
};

}  // namespace ingot::optim

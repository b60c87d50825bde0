#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "ingot/nn/weights.h"

namespace ingot::optim {

/// Turns a loss into updates. The learning rate and the step count are variables, so changing them
/// compiles nothing.
class Optimizer {
 public:
  virtual ~Optimizer() = default;

  /// One step for the parameters under `scope` that the loss depends on, with the scope's own
  /// recorded updates.
  Updates minimize(const Operand& loss, const nn::Scope& scope) const;
  /// One step for these variables.
  Updates minimize(const Operand& loss, const std::vector<Variable>& variables) const;

  /// All that it remembers, by name. Save it beside the model's weights to resume.
  const nn::Weights& state() const { return state_; }

  double lr() const { return lr_.item<double>(); }
  void set_lr(double lr, const Site& site = Site::here()) const;

 protected:
  Optimizer(double lr, const Site& site);

  /// One parameter's part in a step.
  struct Step {
    const Variable& weight;
    const Tensor& gradient;
    /// float64 scalars. `count` is 1 in the first step.
    const Tensor& lr;
    const Tensor& count;
    nn::Scope scope;
    Updates& updates;

    /// The new value of a remembered tensor of the weight's type, which starts as zeros.
    Tensor advance(std::string_view name, const std::function<Tensor(const Tensor&)>& rule) const;
    /// A float64 scalar in the weight's dtype.
    Tensor factor(const Operand& scalar) const;
  };

  /// The parameter's new value.
  virtual Tensor apply(const Step& step) const = 0;

  /// Throws unless `low` <= `value` < `high`.
  static void check_range(std::string_view name, double value, double low, double high);

 private:
  Updates descend(const Tensor& loss, const std::vector<Variable>& weights,
                  std::string_view group) const;

  /// The name under which a variable's state is kept. Throws if another variable has that name.
  std::string claim(const Variable& weight) const;

  nn::Weights state_;
  std::shared_ptr<std::map<std::string, Variable>> trained_ =
      std::make_shared<std::map<std::string, Variable>>();
  Variable lr_;
};

}  // namespace ingot::optim

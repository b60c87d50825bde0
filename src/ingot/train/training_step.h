#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "ingot/runtime/function.h"

namespace ingot {

/// What `fit` calls on each batch.
class TrainingStep {
 public:
  /// From a function whose first result is the batch's mean loss. Its graph is compiled again as
  /// below, with its updates and without its other results.
  TrainingStep(const Function& compiled, const Site& site = Site::here());

  /// Compiles `loss` with the options' updates, and a check: a step whose loss is not finite
  /// changes no variable, and `fit` then names the op that is to blame.
  TrainingStep(const Tensors& inputs, const Tensor& loss, CompileOptions options,
               const Site& site = Site::here());

  const Function& function() const { return function_; }
  /// All that the graph reads or updates, in an order that the graph alone determines.
  std::vector<Variable> variables() const;
  Device device() const { return device_of(function_.options()); }

  /// Takes the step with this `number`, and returns the loss. Throws if that is not finite.
  double run(const Tensors& batch, std::int64_t number) const;
  /// Calls `take`, which takes that step in its own way, and explains a loss that is not finite.
  void watch(const Tensors& batch, std::int64_t number, const std::function<void()>& take) const;
  /// Throws if the steps up to `number` have left NaN or an infinity in a variable.
  void check_variables(std::int64_t number) const;

 private:
  [[noreturn]] void explain(const Tensors& batch, std::int64_t number) const;

  Function function_;
};

}  // namespace ingot

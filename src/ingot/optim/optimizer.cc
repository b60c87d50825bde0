#include "ingot/optim/optimizer.h"

#include <cmath>
#include <unordered_set>

#include "ingot/autodiff/grad.h"
#include "ingot/base/format.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/walk.h"

namespace ingot::optim {

Optimizer::Optimizer(double lr)
    : lr_(state_.training().state("lr", {}, nn::init::constant(0), float64)) {
  set_lr(lr);
}

void Optimizer::set_lr(double lr) const {
  check_range("lr", lr, 0, HUGE_VAL);
  lr_.assign(lr);
}

void Optimizer::check_range(std::string_view name, double value, double low, double high) {
  if (value >= low && value < high) return;
  fail("An optimizer's {} must be at least {} and below {}, got {}.", name, low, high, value);
}

Tensor Optimizer::Step::advance(std::string_view name,
                                const std::function<Tensor(const Tensor&)>& rule) const {
  const Variable remembered =
      scope.state(name, weight.shape(), nn::init::constant(0), weight.dtype());
  Tensor next = rule(remembered);
  updates.add({remembered, next});
  return next;
}

Tensor Optimizer::Step::factor(const Operand& scalar) const {
  return astype(scalar, weight.dtype());
}

Updates Optimizer::minimize(const Operand& loss, const nn::Scope& scope) const {
  std::unordered_set<std::uint64_t> used;
  for (const NodePtr& node : topological_order({loss})) used.insert(node->id);
  std::vector<nn::Weights::Entry> parameters = scope.parameters();
  std::erase_if(parameters, [&](const auto& entry) { return !used.contains(entry.second.id()); });
  if (parameters.empty()) {
    fail("minimize: the loss depends on no parameter under {}.",
         scope.path().empty() ? "the scope" : "'" + scope.path() + "'");
  }
  return descend(loss, parameters, scope.path()) | scope.updates();
}

Updates Optimizer::minimize(const Operand& loss, const std::vector<Variable>& variables) const {
  std::vector<nn::Weights::Entry> parameters;
  for (const Variable& variable : variables) {
    parameters.emplace_back(
        variable.name().empty() ? std::to_string(parameters.size()) : variable.name(), variable);
  }
  return descend(loss, parameters, "");
}

/// Each `group` counts its own steps, so one optimizer can train two parts at different times.
Updates Optimizer::descend(const Tensor& loss, const std::vector<nn::Weights::Entry>& parameters,
                           std::string_view group) const {
  Tensors weights;
  for (const auto& [name, weight] : parameters) weights.push_back(weight);
  const Tensors gradients = grad(loss, weights);

  const nn::Scope root = state_.training();
  const Variable steps =
      (group.empty() ? root : root / group).state("step", {}, nn::init::constant(0), int64);
  const Tensor count = astype(steps + 1, float64);
  Updates updates{{steps, steps + 1}};
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const auto& [name, weight] = parameters[i];
    updates.add({weight, apply({weight, gradients[i], lr_, count, root / name, updates})});
  }
  return updates;
}

}  // namespace ingot::optim

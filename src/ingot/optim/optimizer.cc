#include "ingot/optim/optimizer.h"

#include <cmath>
#include <unordered_set>

#include "ingot/autodiff/grad.h"
#include "ingot/base/format.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/walk.h"

namespace ingot::optim {

Optimizer::Optimizer(double lr, const Site& site)
    : lr_(state_.training().state("lr", {}, nn::init::constant(0), float64)) {
  set_lr(lr, site);
}

void Optimizer::set_lr(double lr, const Site& site) const {
  const SiteScope scope(site);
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
  std::vector<Variable> parameters;
  for (const auto& [name, weight] : scope.parameters()) {
    if (used.contains(weight.id())) parameters.push_back(weight);
  }
  if (parameters.empty()) {
    fail("minimize: the loss depends on no parameter under {}.",
         scope.path().empty() ? "the scope" : "'" + scope.path() + "'");
  }
  return descend(loss, parameters, scope.path()) | scope.updates();
}

Updates Optimizer::minimize(const Operand& loss, const std::vector<Variable>& variables) const {
  if (variables.empty()) fail("minimize: expected at least one variable.");
  return descend(loss, variables, claim(variables[0]));
}

std::string Optimizer::claim(const Variable& weight) const {
  for (const auto& [name, known] : *trained_) {
    if (known.is(weight)) return name;
  }
  std::string name = weight.name().empty() ? std::to_string(trained_->size()) : weight.name();
  if (size_of(weight.dtype()) < size_of(float32)) {
    throw Error(
        fmt::format("minimize: '{}' is {}, which is too coarse to train.", name, weight.dtype()),
        "Keep weights in float32, and convert them where they are used.");
  }
  if (!trained_->emplace(name, weight).second) {
    throw Error(
        fmt::format("minimize: this optimizer already trains another variable named '{}'.", name),
        "Use one optimizer for each set of weights.");
  }
  return name;
}

/// Each `group` counts its own steps, so one optimizer can train two parts at different times.
Updates Optimizer::descend(const Tensor& loss, const std::vector<Variable>& weights,
                           std::string_view group) const {
  const Tensors gradients = grad(loss, {weights.begin(), weights.end()});
  const nn::Scope root = state_.training();
  const Variable steps =
      (group.empty() ? root : root / group).state("step", {}, nn::init::constant(0), int64);
  const Tensor count = astype(steps + 1, float64);
  Updates updates{{steps, steps + 1}};
  for (std::size_t i = 0; i < weights.size(); ++i) {
    updates.add({weights[i],
                 apply({weights[i], gradients[i], lr_, count, root / claim(weights[i]), updates})});
  }
  return updates;
}

}  // namespace ingot::optim

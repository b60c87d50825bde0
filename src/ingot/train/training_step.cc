#include "ingot/train/training_step.h"

#include <algorithm>
#include <cmath>

#include "ingot/base/element.h"
#include "ingot/base/format.h"
#include "ingot/graph/checks.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/implied_updates.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/primitives/collectives.h"
#include "ingot/graph/walk.h"

namespace ingot {
namespace {

constexpr std::string_view kLowerTheRate =
    "Lower the learning rate, or look for NaN and huge values in the data.";

Tensor checked_loss(const Tensor& loss) {
  if (loss.size() != 1) fail("TrainingStep: expected one mean as the loss, got {}.", loss.shape());
  if (!is_floating(loss.dtype())) return loss;
  return assert_as(ErrorKind::loss_not_finite, loss, abs(loss) < HUGE_VAL,
                   "the loss of a training step is not finite");
}

bool all_finite(const Tensor& value) {
  if (!is_floating(value.dtype())) return true;
  const std::span<const std::byte> bytes = value.bytes();
  bool finite = true;
  visit_dtype(value.dtype(), [&]<class T>(T) {
    finite = std::ranges::all_of(
        std::span(reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)),
        [](T x) { return std::isfinite(convert<double>(x)); });
  });
  return finite;
}

TrainingStep step_of(const Function& compiled, const Site& site) {
  if (compiled.outputs().empty()) fail("fit: the step must return its loss.");
  CompileOptions options = compiled.options();
  options.updates = with_implied_updates(compiled.outputs(), options.updates);
  return {compiled.inputs(), compiled.outputs()[0], std::move(options), site};
}

}  // namespace

TrainingStep::TrainingStep(const Function& compiled, const Site& site)
    : TrainingStep(step_of(compiled, site)) {}

TrainingStep::TrainingStep(const Tensors& inputs, const Tensor& loss, CompileOptions options,
                           const Site& site) {
  const SiteScope scope(site);
  const Tensor checked = checked_loss(loss);
  options.updates = with_implied_updates({checked}, options.updates);
  function_ = compile(inputs, {checked}, options);
}

std::vector<Variable> TrainingStep::variables() const {
  Tensors roots = function_.outputs();
  for (const auto& [variable, value] : function_.options().updates)
    roots.insert(roots.end(), {variable, value});
  std::vector<Variable> found;
  for (const NodePtr& node : topological_order(roots)) {
    if (node->op == Op::variable) found.emplace_back(Tensor(node));
  }
  return found;
}

double TrainingStep::run(const Tensors& batch, std::int64_t number) const {
  double loss = 0;
  watch(batch, number, [&] { loss = function_.call(batch)[0].item<double>(); });
  return loss;
}

void TrainingStep::watch(const Tensors& batch, std::int64_t number,
                         const std::function<void()>& take) const {
  try {
    take();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::loss_not_finite) explain(batch, number);
    throw;
  }
}

void TrainingStep::check_variables(std::int64_t number) const {
  for (const auto& [variable, value] : function_.options().updates) {
    if (all_finite(variable.value())) continue;
    throw Error(
        fmt::format("Training stopped: '{}' is not finite after step {}, whose loss still was.",
                    printable(variable.name()), number),
        fmt::format("A gradient or an update is at fault; the NaN guard names the op. {}",
                    kLowerTheRate));
  }
}

/// The failed step changed nothing, not even the random state, so the guard sees what it saw.
void TrainingStep::explain(const Tensors& batch, std::int64_t number) const {
  if (number > 1) check_variables(number - 1);
  std::string cause = fmt::format("Training stopped: the loss is not finite at step {}.", number);
  const Tensors arguments = evaluate(batch);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (all_finite(on_host(arguments[i]))) continue;
    cause += fmt::format("\n  The input '{}' holds NaN or an infinity.",
                         function_.inputs()[i].node().attributes.text);
  }
  // A loss that communicates cannot be computed again by this process alone.
  const auto needs_others = [](const NodePtr& node) { return is_collective(node->op); };
  if (std::ranges::any_of(topological_order(function_.outputs()), needs_others))
    throw Error(cause, kLowerTheRate, Site());
  CompileOptions guarded = compile_options(device());
  guarded.rewrites = function_.options().rewrites;
  guarded.nan_guard = true;
  try {
    compile(function_.inputs(), function_.outputs(), guarded).call(arguments);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::loss_not_finite) cause.append("\n  ").append(error.what());
  }
  throw Error(cause, kLowerTheRate, Site());
}

}  // namespace ingot

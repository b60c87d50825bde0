#include "ingot/runtime/function.h"

#include <algorithm>

#include "ingot/base/format.h"
#include "ingot/base/interrupt.h"
#include "ingot/base/lock.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/implied_updates.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/promotion.h"
#include "ingot/graph/walk.h"
#include "ingot/runtime/executable.h"

namespace ingot {

struct Function::State {
  std::unique_ptr<Executable> executable;
  Tensors outputs;
  CompileOptions options;
  Tensors draws;
};

Device device_of(const CompileOptions& options) {
  return {options.device, options.threads, options.isa, options.tf32};
}

CompileOptions compile_options(const Device& device, Updates updates) {
  return {std::move(updates), device.name, device.threads, device.isa, device.tf32};
}

Function compile(const Tensors& inputs, const Tensors& outputs, const CompileOptions& options,
                 const Site& site) {
  const SiteScope scope(site);
  const CriticalSection section;  // the first compile fills tables, which a fork must not halve
  const Updates updates = with_implied_updates(outputs, options.updates);
  Graph graph{inputs, outputs};
  std::vector<Variable> targets;
  for (const auto& [variable, value] : updates) {
    targets.push_back(variable);
    graph.results.push_back(value);
  }
  check_inputs("compile", inputs, graph.results);
  Tensors draws;
  for (const NodePtr& node : topological_order(graph.results)) {
    const Tensor state(node);
    if (node->op == Op::random) draws.emplace_back(node);
    if (node->op != Op::variable || !node->attributes.state->advances || updates.contains(state))
      continue;
    targets.emplace_back(state);
    graph.results.push_back(state + asarray<std::int64_t>({0, 1, 0}));
  }
  auto executable = std::make_unique<Executable>(
      graph, targets, open_backend(device_of(options)),
      PlanOptions{.optimize = options.optimize, .rewrites = options.rewrites},
      Checks{options.nan_guard, options.check_optimized});
  Function function;
  function.state_ = std::make_shared<Function::State>(
      Function::State{std::move(executable), outputs, options, std::move(draws)});
  return function;
}

Function::State& Function::state() const {
  if (!state_) fail("This Function is empty: it was declared but never compiled.");
  return *state_;
}

Tensor Function::argument(std::size_t index, const Operand& value) const {
  if (!value.weak() || index >= inputs().size()) return value;
  try {
    return promoting::number_as("call", value, inputs()[index].dtype());
  } catch (const Error& error) {
    refuse(error);
    throw;
  }
}

Tensors Function::call(std::span<const Tensor> arguments, const Site& site) const {
  const SiteScope scope(site);
  check_interrupt();
  for (const Tensor& draw : state().draws) check_unread("call", draw.node());
  const auto holds_value = [](const Tensor& x) { return x.node().op == Op::data; };
  if (std::ranges::all_of(arguments, holds_value)) return state().executable->run(arguments);
  Tensors values;
  try {
    values = evaluate({arguments.begin(), arguments.end()});
  } catch (const Error& error) {
    refuse(error);
    throw;
  }
  return state().executable->run(values);
}

void Function::refuse(const Error& error) const { state().executable->refuse(error); }

const Tensors& Function::inputs() const { return state().executable->inputs(); }
const Tensors& Function::outputs() const { return state().outputs; }
const CompileOptions& Function::options() const { return state().options; }

std::string Function::plan() const { return to_string(state().executable->plan()); }

}  // namespace ingot

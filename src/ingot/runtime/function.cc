#include "ingot/runtime/function.h"

#include <algorithm>

#include "ingot/base/format.h"
#include "ingot/base/interrupt.h"
#include "ingot/base/lock.h"
#include "ingot/base/os/launch.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/implied_updates.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/promotion.h"
#include "ingot/graph/walk.h"
#include "ingot/runtime/definition.h"
#include "ingot/runtime/executable.h"

namespace ingot {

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
  auto executable = std::make_shared<Executable>(
      graph, targets, open_backend(options),
      PlanOptions{.optimize = options.optimize, .rewrites = options.rewrites},
      Checks{options.nan_guard, options.check_optimized});
  const auto definition = std::make_shared<Definition>(
      launched_ranks() == 1 ? Definition() : Definition{outputs, options});
  for (const auto& [variable, value] : updates) {
    if (!options.updates.contains(variable)) definition->implied.push_back(variable);
  }
  return Function(std::move(executable), definition, std::move(draws));
}

Executable& Function::executable() const {
  if (!executable_) fail("This Function is empty: it was declared but never compiled.");
  return *executable_;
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
  for (const Tensor& draw : draws_) check_unread("call", draw.node());
  const auto holds_value = [](const Tensor& x) { return x.node().op == Op::data; };
  if (std::ranges::all_of(arguments, holds_value)) return executable().run(arguments);
  Tensors values;
  try {
    values = evaluate({arguments.begin(), arguments.end()});
  } catch (const Error& error) {
    refuse(error);
    throw;
  }
  return executable().run(values);
}

void Function::refuse(const Error& error) const { executable().refuse(error); }

const Tensors& Function::inputs() const { return executable().inputs(); }

std::string Function::plan() const { return to_string(executable().plan()); }

}  // namespace ingot

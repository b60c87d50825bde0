#include "ingot/runtime/function.h"

#include <algorithm>
#include <unordered_set>

#include "ingot/base/format.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/numbers.h"
#include "ingot/graph/walk.h"
#include "ingot/runtime/executable.h"

namespace ingot {
namespace {

void check_inputs(const Tensors& inputs, const std::vector<NodePtr>& nodes) {
  std::unordered_set<std::uint64_t> listed;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Node& node = inputs[i].node();
    if (node.op != Op::input) {
      throw Error(
          fmt::format("compile: input {} was made by {}, and not by input().", i,
                      to_string(node.op)),
          node.op == Op::variable ? "Variables are found by themselves; leave it out." : "");
    }
    if (!listed.insert(node.id).second)
      fail("compile: the input '{}' is listed twice.", node.attributes.text);
  }
  for (const NodePtr& node : nodes) {
    if (node->op == Op::input && !listed.contains(node->id)) {
      throw Error(fmt::format("compile: the results depend on the input '{}', which is not listed.",
                              node->attributes.text));
    }
    if (node->op == Op::parameter)
      fail("compile: a tensor from inside a loop's step is used outside it.");
  }
}

}  // namespace

Function compile(const Tensors& inputs, const Tensors& outputs, const CompileOptions& options,
                 const Site& site) {
  const SiteScope scope(site);
  Graph graph{inputs, outputs};
  std::vector<Variable> targets;
  for (const auto& [variable, value] : options.updates) {
    targets.push_back(variable);
    graph.results.push_back(value);
  }
  const std::vector<NodePtr> nodes = topological_order(graph.results);
  check_inputs(inputs, nodes);
  for (const NodePtr& node : nodes) {
    const Tensor state(node);
    if (node->op != Op::variable || !node->attributes.state->advances ||
        options.updates.contains(state))
      continue;
    targets.emplace_back(state);
    graph.results.push_back(state + asarray<std::int64_t>({0, 1, 0}));
  }
  return Function(std::make_shared<Executable>(
      graph, targets, open_backend(options),
      PlanOptions{.optimize = options.optimize, .rewrites = options.rewrites}));
}

Executable& Function::executable() const {
  if (!executable_) fail("This Function is empty: it was declared but never compiled.");
  return *executable_;
}

Tensor Function::argument(std::size_t index, const Operand& value) const {
  if (!value.weak() || index >= inputs().size()) return value;
  return number_as("call", value, inputs()[index].dtype());
}

Tensors Function::call(std::span<const Tensor> arguments, const Site& site) const {
  const SiteScope scope(site);
  const auto holds_value = [](const Tensor& x) { return x.node().op == Op::data; };
  if (std::ranges::all_of(arguments, holds_value)) return executable().run(arguments);
  return executable().run(evaluate({arguments.begin(), arguments.end()}));
}

const Tensors& Function::inputs() const { return executable().inputs(); }

std::string Function::plan() const { return to_string(executable().plan()); }

}  // namespace ingot

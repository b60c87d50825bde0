#include "ingot/onnx/export/translation.h"

#include <algorithm>

#include "ingot/graph/primitive.h"
#include "ingot/onnx/export/lowering.h"

namespace ingot::onnx::exporting {

Names Translation::run(const Graph& graph, const Views& arguments) {
  for (std::size_t i = 0; i < arguments.size(); ++i)
    views_[graph.parameters[i].id()] = arguments[i];
  const Tensors results = lowered(graph.results);
  const std::vector<NodePtr> order = topological_order(results);
  for (const Tensor& y : results) ++readers_[y.id()];
  for (const NodePtr& node : order) {
    for (const Tensor& x : node->operands) ++readers_[x.id()];
  }
  for (const NodePtr& node : order) {
    if (node->op == Op::variable || node->op == Op::data)
      views_[node->id] = View::of(out.weight(Tensor(node)), node->results[0].shape);
    if (views_.contains(node->id)) continue;
    const SiteScope scope(node->site);
    for (std::uint64_t id = node->id; View & view : translate(*node))
      views_[id++] = std::move(view);
  }
  Names values;
  for (const Tensor& y : results) values.push_back(dense(out, (*this)[y]));
  return values;
}

Names Translation::run_body(const Graph& body, const Views& arguments) const {
  return Translation(out, refusals_).run(body, arguments);
}

const Node* Translation::sole(const Tensor& x, Op op) const {
  return x.node().op == op && readers_.at(x.id()) == 1 ? &x.node() : nullptr;
}

Views Translation::translate(const Node& node) {
  for (const auto table : {layer_rules(), array_rules(), control_rules()}) {
    for (const Rule& rule : table) {
      if (rule.op != node.op) continue;
      if (Views results = rule.apply(*this, node); !results.empty()) return results;
    }
  }
  const Views results = kind_of(node) == Kind::elementwise ? elementwise(*this, node) : Views();
  return results.empty() ? refuse(node) : results;
}

/// Stand-ins for the results let the translation go on, and find the other such ops.
Views Translation::refuse(const Node& node) {
  Names& lines = refusals_[std::string(to_string(node.op))];
  const std::string line = to_string(node.site);
  if (!line.empty() && std::ranges::count(lines, line) == 0) lines.push_back(line);
  Views results;
  for (const auto& [dtype, shape] : node.results)
    results.push_back(View::of(out.scalar(0, dtype), shape, {}));
  return results;
}

}  // namespace ingot::onnx::exporting

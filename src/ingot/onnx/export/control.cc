// scan and cond. An ONNX body sees the values around it, so captures need no parameters.

#include "ingot/graph/body.h"
#include "ingot/graph/scan.h"
#include "ingot/onnx/export/sizes.h"
#include "ingot/onnx/export/translation.h"

namespace ingot::onnx::exporting {
namespace {

Views views_of(const Translation& t, const Tensors& tensors) {
  Views views;
  for (const Tensor& x : tensors) views.push_back(t[x]);
  return views;
}

Views results_named(const Names& names, const Node& node) {
  Views results;
  for (const std::string& name : names)
    results.push_back(View::of(name, node.results[results.size()].shape));
  return results;
}

Views scan_rule(const Translation& t, const Node& node) {
  const auto layout = node.attributes.as<ScanLayout>();
  const Graph& step = *node.attributes.bodies[0];
  const int varying = layout.carries + layout.sequences;
  Tensors parameters = part(step.parameters, 0, varying);
  Names operands;
  for (const Tensor& x : part(node.operands, 0, varying)) operands.push_back(dense(t.out, t[x]));
  if (layout.sequences == 0) {  // only a sequence tells Scan its length
    operands.push_back(counting(t.out, layout.length));
    parameters.push_back(parameter({int64, {}}));
  }
  const auto body = t.out.body(parameters, step.results, [&](const Names& names) {
    Views arguments = views_of(t, node.operands);
    for (int i = 0; i < varying; ++i) arguments[i] = View::of(names[i], parameters[i].shape());
    return t.run_body(step, arguments);
  });
  const std::int64_t sequences = std::ssize(operands) - layout.carries;
  const std::int64_t outputs = std::ssize(node.results) - layout.carries;
  format::Attributes attributes = {{"body", body}, {"num_scan_inputs", sequences}};
  if (layout.reverse) attributes["scan_input_directions"] = Ints(sequences, 1);
  if (layout.reverse && outputs > 0) attributes["scan_output_directions"] = Ints(outputs, 1);
  return results_named(t.out.nodes("Scan", operands, attributes, node.results.size()), node);
}

Views cond_rule(const Translation& t, const Node& node) {
  std::ptrdiff_t next = 1;
  const auto branch = [&](const Graph& graph) {
    const Tensors captures = part(node.operands, next, next + std::ssize(graph.parameters));
    next += std::ssize(captures);
    return t.out.body({}, graph.results,
                      [&](const Names&) { return t.run_body(graph, views_of(t, captures)); });
  };
  const format::Attributes branches = {{"then_branch", branch(*node.attributes.bodies[0])},
                                       {"else_branch", branch(*node.attributes.bodies[1])}};
  const std::string condition = dense(t.out, t[node.operands[0]]);
  return results_named(t.out.nodes("If", {condition}, branches, node.results.size()), node);
}

constexpr Rule kControlRules[] = {{Op::scan, scan_rule}, {Op::cond, cond_rule}};

}  // namespace

std::span<const Rule> control_rules() { return kControlRules; }

}  // namespace ingot::onnx::exporting

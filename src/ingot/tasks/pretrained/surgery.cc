#include "ingot/tasks/pretrained/surgery.h"

#include <algorithm>
#include <map>
#include <set>

#include "ingot/base/error.h"
#include "ingot/graph/leaves.h"
#include "ingot/onnx/model.h"
#include "ingot/onnx/prepare.h"

namespace ingot::tasks {
namespace {

namespace format = onnx::format;
using ValueNames = std::set<std::string, std::less<>>;

bool is_one_of(const format::Node* node, std::initializer_list<std::string_view> ops) {
  return node != nullptr && !node->inputs.empty() && std::ranges::count(ops, node->op) > 0;
}

/// The node that makes each value which depends on the graph's inputs. An input has none.
class Makers {
 public:
  explicit Makers(const format::Graph& graph) {
    for (const format::Value& input : graph.inputs) makers_[input.name] = nullptr;
    for (const format::Node& node : graph.nodes) {
      if (std::ranges::none_of(onnx::names_read(node), [&](auto name) { return varies(name); }))
        continue;
      for (const std::string& output : node.outputs) makers_[output] = &node;
    }
  }

  bool varies(std::string_view value) const { return !value.empty() && makers_.contains(value); }
  const format::Node* of(std::string_view value) const {
    return varies(value) ? makers_.at(value) : nullptr;
  }
  /// Goes back from `value` for as long as one of `ops` made it.
  std::string before(std::string value, std::initializer_list<std::string_view> ops) const {
    while (is_one_of(of(value), ops)) value = of(value)->inputs[0];
    return value;
  }

 private:
  std::map<std::string_view, const format::Node*> makers_;
};

/// The value of an initializer or of a Constant node; or else an empty `Tensor`.
Tensor stored_value(const format::Graph& graph, const std::string& name) {
  const auto weight = std::ranges::find(graph.initializers, name, &format::Initializer::name);
  if (weight != graph.initializers.end()) return weight->value;
  for (const format::Node& node : graph.nodes) {
    if (node.op != "Constant" || node.outputs != std::vector{name}) continue;
    const auto found = node.attributes.find("value");
    if (found != node.attributes.end() && holds_alternative<Tensor>(found->second))
      return get<Tensor>(found->second);
  }
  return {};
}

/// Whether `file` can be built for any batch, and each of these values then starts with it.
bool start_with_batch(const format::File& file, const std::vector<std::string>& values) {
  try {
    const onnx::Model model(file);
    const Tensors inputs = model.placeholders();
    return std::ranges::all_of(
        model.apply(nn::Weights().inference(), inputs, values),
        [&](const Tensor& x) { return x.rank() > 0 && x.dim(0) == inputs.at(0).dim(0); });
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

Ending ending_of(const format::Graph& graph) {
  const Makers makers(graph);
  const bool has_logits = std::ranges::count(graph.outputs, "logits", &format::Value::name) > 0;
  const std::string scores = makers.before(has_logits ? "logits" : graph.outputs.at(0).name,
                                           {"Identity", "Cast", "ArgMax", "Softmax", "LogSoftmax"});
  const format::Node* last =
      makers.of(makers.before(scores, {"Identity", "Sigmoid", "Flatten", "Squeeze", "Reshape"}));
  std::string addend;
  if (is_one_of(last, {"Add"}) && last->inputs.size() == 2) {
    const std::size_t fixed = makers.varies(last->inputs[0]) ? 1 : 0;
    addend = last->inputs[fixed];
    last = makers.varies(addend) ? nullptr : makers.of(last->inputs[1 - fixed]);
  }
  const auto varies = [&](const std::string& name) { return makers.varies(name); };
  if (!is_one_of(last, {"Gemm", "MatMul"}) || last->inputs.size() < 2 ||
      std::any_of(last->inputs.begin() + 1, last->inputs.end(), varies))
    return {scores};
  return {last->inputs[0], *last, addend};
}

void cut_at(format::Graph& graph, const std::string& value) {
  ValueNames needed = {value};
  std::vector<format::Node> kept;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    const auto is_needed = [&](auto& name) { return !name.empty() && needed.contains(name); };
    if (std::ranges::none_of(node->outputs, is_needed)) continue;
    for (const std::string_view name : onnx::names_read(*node)) needed.emplace(name);
    kept.push_back(*node);
  }
  const auto is_idle = [&](const auto& source) { return !needed.contains(source.name); };
  std::erase_if(graph.inputs, is_idle);
  std::erase_if(graph.initializers, is_idle);
  graph.nodes.assign(kept.rbegin(), kept.rend());
  graph.outputs = {{value}};
}

bool free_batch(format::File& file, std::int64_t batch) {
  format::File freed = file;
  format::Graph& graph = freed.graph;
  const Makers makers(graph);
  const std::string output = graph.outputs.at(0).name;
  std::vector<std::string> batched = {output};
  for (format::Node& node : graph.nodes) {
    if (node.op != "Reshape" || node.inputs.size() != 2 || node.outputs.empty() ||
        !makers.varies(node.inputs[0]))
      continue;
    const Tensor shape = stored_value(graph, node.inputs[1]);
    if (!shape.defined() || shape.dtype() != int64) continue;
    std::vector<std::int64_t> sizes = shape.to_vector<std::int64_t>();
    if (sizes.empty() || sizes[0] != batch || std::ranges::count(sizes, 0) > 0) continue;
    sizes[0] = 0;  // as the operand has it
    node.attributes.erase("allowzero");
    node.inputs[1] = node.outputs[0] + "::shape";
    graph.initializers.push_back({node.inputs[1], asarray(sizes)});
    batched.push_back(node.inputs[0]);
  }
  cut_at(graph, output);
  if (!start_with_batch(freed, batched)) return false;
  file = std::move(freed);
  return true;
}

std::optional<std::int64_t> rows_indexed_by(const format::Graph& graph, std::string_view input) {
  const Makers makers(graph);
  std::optional<std::int64_t> rows;
  for (const format::Node& node : graph.nodes) {
    if (node.op != "Gather" || node.inputs.size() != 2 ||
        attribute_of<std::int64_t>(node, "axis", 0) != 0 ||
        makers.before(node.inputs[1], {"Identity", "Cast", "Reshape", "Flatten", "Squeeze",
                                       "Unsqueeze", "Transpose"}) != input)
      continue;
    const Tensor table = stored_value(graph, node.inputs[0]);
    if (table.defined() && table.rank() > 0)
      rows = std::min(table.dim(0).value(), rows.value_or(table.dim(0).value()));
  }
  return rows;
}

}  // namespace ingot::tasks

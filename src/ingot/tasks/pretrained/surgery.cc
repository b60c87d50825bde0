#include "ingot/tasks/pretrained/surgery.h"

#include <algorithm>
#include <map>
#include <set>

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

/// "layer1.0.conv1" from "/layer1/layer1.0/conv1/Conv", which is how PyTorch names a node.
std::string module_of(std::string_view node) {
  if (!node.starts_with('/')) return {};
  std::string path;
  std::string_view last;
  for (std::size_t begin = 1, end = 0; (end = node.find('/', begin)) != node.npos;
       begin = end + 1) {
    const std::string_view part = node.substr(begin, end - begin);
    const bool repeats_last = !last.empty() && part.starts_with(std::string(last) + '.');
    path.append(path.empty() || repeats_last ? "" : ".")
        .append(repeats_last ? part.substr(last.size()) : part);
    last = part;
  }
  return path;
}

/// All the names that the graph defines, but for those of weights that could have another.
ValueNames settled_names(const format::Graph& graph) {
  ValueNames names;
  for (const format::Initializer& weight : graph.initializers) {
    if (!weight.name.starts_with("onnx::")) names.insert(weight.name);
  }
  for (const auto* values : {&graph.inputs, &graph.outputs}) {
    for (const format::Value& value : *values) names.insert(value.name);
  }
  for (const format::Node& node : graph.nodes) {
    names.insert(node.outputs.begin(), node.outputs.end());
    onnx::for_each_body(node, [&](const format::Graph&) {
      for (const std::string_view name : onnx::names_read(node)) names.emplace(name);
    });
  }
  return names;
}

void rename_weights(format::Graph& graph) {
  ValueNames settled = settled_names(graph);
  std::map<std::string, std::string> renamed;
  for (const format::Node& node : graph.nodes) {
    const std::string layer = module_of(node.name);
    if (layer.empty() || !is_one_of(&node, {"Conv", "ConvTranspose", "Gemm", "MatMul"})) continue;
    for (std::size_t i = 1; i < node.inputs.size(); ++i) {
      const std::string& name = node.inputs[i];
      const std::string better = layer + (i == 1 ? ".weight" : ".bias");
      if (!name.empty() && !settled.contains(name) && settled.insert(better).second)
        renamed.emplace(name, better);
    }
  }
  const auto rename = [&](std::string& name) {
    if (renamed.contains(name)) name = renamed[name];
  };
  for (format::Initializer& weight : graph.initializers) rename(weight.name);
  for (format::Node& node : graph.nodes) std::ranges::for_each(node.inputs, rename);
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

void tidy_weights(format::Graph& graph) {
  rename_weights(graph);
  // Read backwards, so that the first use has the last word. An Identity only passes a weight on.
  std::map<std::string_view, std::int64_t> first_use;
  std::int64_t place = 0;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    const std::vector<std::string_view> names = onnx::names_read(*node);
    for (auto name = names.rbegin(); name != names.rend(); ++name) {
      if (node->op != "Identity" || !first_use.contains(*name)) first_use[*name] = --place;
    }
  }
  std::ranges::stable_sort(graph.initializers, {}, [&](const format::Initializer& weight) {
    const auto found = first_use.find(weight.name);
    return found == first_use.end() ? 0 : found->second;
  });
}

}  // namespace ingot::tasks

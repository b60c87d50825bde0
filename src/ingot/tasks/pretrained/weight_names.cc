#include "ingot/tasks/pretrained/weight_names.h"

#include <algorithm>
#include <set>

#include "ingot/base/format.h"
#include "ingot/onnx/prepare.h"

namespace ingot::tasks {
namespace {

namespace format = onnx::format;

bool is_nameless(const format::Initializer& weight) {
  const auto& [name, value] = weight;
  if (!is_floating(value.dtype()) || value.rank() == 0) return false;
  return name.starts_with("onnx::") ||
         (name.starts_with("val_") && name.find_first_not_of("0123456789", 4) == name.npos &&
          value.shape() != Shape{1});
}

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
std::set<std::string> settled_names(const format::Graph& graph) {
  std::set<std::string> names;
  for (const format::Initializer& weight : graph.initializers) {
    if (!is_nameless(weight)) names.insert(weight.name);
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

class WeightNamer {
 public:
  explicit WeightNamer(const format::Graph& graph) : settled_(settled_names(graph)) {
    for (const format::Node& node : graph.nodes) {
      for (const std::string& name : node.inputs) readers_[name].push_back(&node);
    }
  }

  /// Gives each nameless weight that `node` is the first to read its name in `renamed`.
  void visit(const format::Node& node, std::map<std::string, std::string>& renamed) {
    const std::string layer = module_of(node.name);
    for (std::size_t i = 0; i < node.inputs.size() && node.op != "Identity"; ++i) {
      const std::string& name = node.inputs[i];
      if (name.empty() || settled_.contains(name) || renamed.contains(name)) continue;
      const std::string stem = name_for(node, i, layer);
      if (stem.empty()) continue;
      const bool is_stacked = is_recurrent(node) && i <= 3;
      std::string better = is_stacked ? stem + "_l0" : stem;
      while (!settled_.insert(better).second)
        better = fmt::format("{}_{}{}", stem, is_stacked ? "l" : "", ++repeats_[stem]);
      renamed.emplace(name, better);
    }
  }

 private:
  static bool is_recurrent(const format::Node& node) {
    return node.op == "LSTM" || node.op == "GRU" || node.op == "RNN";
  }

  /// Empty if the file does not tell.
  std::string name_for(const format::Node& node, std::size_t i, const std::string& layer) const {
    const bool is_product = node.op == "MatMul" || node.op == "Gemm" || node.op.starts_with("Conv");
    if (is_product && i == 1) {
      // Exporters merge equal weights, so a bias may have the name of another layer's.
      const std::string bias = bias_of(node);
      if (bias.ends_with("bias") && bias.starts_with(layer.empty() ? "" : layer + '.'))
        return bias.substr(0, bias.size() - 4) + "weight";
    }
    if (layer.empty()) return {};
    if (is_product && i > 0) return layer + (i == 1 ? ".weight" : ".bias");
    if (is_recurrent(node) && i >= 1 && i <= 3)
      return layer + (i == 1 ? ".weight_ih" : i == 2 ? ".weight_hh" : ".bias");
    const std::string& name = node.inputs[i];
    return layer + '.' + name.substr(name.rfind(':') + 1);
  }

  /// What is added to this product, and to nothing else.
  std::string bias_of(const format::Node& product) const {
    std::string bias = product.inputs.size() > 2 ? product.inputs[2] : "";
    const format::Node* const next =
        product.outputs.empty() ? nullptr : only_reader(product.outputs[0]);
    if (bias.empty() && next != nullptr && next->op == "Add" && next->inputs.size() == 2)
      bias = next->inputs[next->inputs[0] == product.outputs[0] ? 1 : 0];
    return only_reader(bias) != nullptr ? bias : "";
  }

  const format::Node* only_reader(const std::string& value) const {
    const auto found = readers_.find(value);
    return found != readers_.end() && found->second.size() == 1 ? found->second[0] : nullptr;
  }

  std::set<std::string> settled_;
  std::map<std::string, std::vector<const format::Node*>> readers_;
  std::map<std::string, int> repeats_;
};

void order_by_use(format::Graph& graph) {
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

}  // namespace

std::map<std::string, std::string> tidy_weights(format::Graph& graph) {
  std::map<std::string, std::string> renamed;
  WeightNamer namer(graph);
  for (const format::Node& node : graph.nodes) namer.visit(node, renamed);
  const auto rename = [&](std::string& name) {
    if (renamed.contains(name)) name = renamed[name];
  };
  for (format::Initializer& weight : graph.initializers) rename(weight.name);
  for (format::Node& node : graph.nodes) std::ranges::for_each(node.inputs, rename);
  for (const auto& [name, better] : renamed) {
    if (graph.origins.contains(name)) graph.origins[better] = graph.origins[name];
  }
  order_by_use(graph);

  std::map<std::string, std::string> former;
  for (const auto& [name, better] : renamed) former.emplace(better, name);
  return former;
}

}  // namespace ingot::tasks

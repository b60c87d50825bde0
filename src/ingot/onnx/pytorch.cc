#include "ingot/onnx/pytorch.h"

#include <algorithm>
#include <set>

#include "ingot/base/format.h"
#include "ingot/base/text.h"
#include "ingot/graph/leaves.h"

namespace ingot::onnx::pytorch {
namespace {

using format::Metadata;
using format::Origin;
using Words = std::vector<std::string_view>;
using Readers = std::map<std::string_view, std::vector<const format::Node*>>;

std::string_view between(std::string_view text, std::string_view open, std::string_view close) {
  const std::size_t start = text.find(open);
  if (start == text.npos) return {};
  text.remove_prefix(start + open.size());
  return text.substr(0, text.find(close));
}

Words words_in(std::string_view text, std::string_view separators) {
  Words words;
  for (std::size_t end = 0, start = 0;
       (start = text.find_first_not_of(separators, end)) != text.npos;) {
    end = text.find_first_of(separators, start);
    words.push_back(text.substr(start, end - start));
  }
  return words;
}

std::string_view entry_of(const Metadata& metadata, std::string_view key) {
  const auto found = metadata.find(key);
  return found == metadata.end() ? std::string_view() : found->second;
}

/// A node is listed as often as it reads the value.
Readers readers_in(const format::Graph& graph) {
  Readers readers;
  for (const format::Node& node : graph.nodes) {
    for (const std::string& name : node.inputs) readers[name].push_back(&node);
  }
  return readers;
}

/// Dropout of channels or of whole examples is a Bernoulli mask that is then divided by its rate.
/// This gives the same mask from a Dropout, or nothing if `last` ends no such mask.
std::vector<format::Node> as_dropout(const format::Node& last, Readers& readers) {
  const TorchCall call(last);
  if (call.function != "aten.bernoulli.p" || call.arguments.size() < 2 || last.outputs.size() != 1)
    return {};
  const std::string& mask = last.outputs[0];
  const std::optional<double> kept = number_from<double>(call.arguments[1]);
  if (!kept || last.op != "CastLike" || last.inputs.size() != 2 || readers[mask].size() != 1 ||
      readers[mask][0]->op != "Div")
    return {};
  const std::string& like = last.inputs[1];
  const auto number = [&](const char* name, double value) -> format::Node {
    return {"Constant", {}, {mask + name}, {{"value_float", static_cast<float>(value)}}};
  };
  return {number("::kept", *kept),
          number("::rate", 1 - *kept),
          {"Shape", {like}, {mask + "::shape"}},
          {"Expand", {mask + "::kept", mask + "::shape"}, {mask + "::mean"}},
          {"Dropout", {mask + "::mean", mask + "::rate"}, {mask + "::drawn"}},
          {"CastLike", {mask + "::drawn", like}, {mask}}};
}

/// The module's parameters, as the exporter lists them before it optimizes.
struct Parameters {
  explicit Parameters(std::string_view signature) {
    // A line is "p_fc_weight: PARAMETER target='fc.weight'".
    for (const std::string_view line : words_in(signature, "\n")) {
      const std::string_view name = between(line, "PARAMETER target='", "'");
      if (name.empty()) continue;
      names.insert(name);
      by_argument.emplace(line.substr(0, line.find(':')), name);
    }
  }

  /// Those that PyTorch passed to this node's function.
  std::set<std::string_view> given_to(const format::Node& node) const {
    std::set<std::string_view> given;
    for (const std::string_view argument : TorchCall(node).arguments) {
      if (by_argument.contains(argument)) given.insert(by_argument.at(argument));
    }
    return given;
  }

  std::set<std::string_view> names;
  std::map<std::string_view, std::string_view> by_argument;
};

/// Finds the weights that, in an optimized file, stand for something else than one parameter.
class Alterations {
 public:
  Alterations(const format::Graph& graph, const Parameters& parameters)
      : parameters_(parameters), readers_(readers_in(graph)) {
    for (const auto& [name, value] : graph.initializers) stored_.insert(name);
  }

  bool affect(std::string_view weight) {
    const std::vector<const format::Node*>& nodes = readers_[weight];
    std::set<std::set<std::string_view>> layers;
    bool replaces_some = false;
    for (const format::Node* node : nodes) {
      if (is_folded_batch_norm(*node)) return true;
      const std::set<std::string_view> given = parameters_.given_to(*node);
      replaces_some |= !std::ranges::includes(stored_, given);
      layers.insert(given);
    }
    const bool read_twice_at_once = std::ranges::adjacent_find(nodes) != nodes.end();
    return replaces_some && (layers.size() > 1 || read_twice_at_once);
  }

  /// Whether the file still holds this parameter, so that a copy of it would be trained apart.
  bool holds(std::string_view parameter) const { return stored_.contains(parameter); }

 private:
  static bool is_folded_batch_norm(const format::Node& node) {
    return (node.op.starts_with("Conv") || node.op == "Gemm") &&
           TorchCall(node).function.find("batch_norm") != std::string_view::npos;
  }

  const Parameters& parameters_;
  Readers readers_;
  std::set<std::string_view> stored_;
};

/// In a module that is otherwise in training mode, a batch norm in `eval()` was frozen on purpose.
void fix_frozen_statistics(format::Graph& graph) {
  const auto trains = [](const format::Node& node) {
    const std::string_view function = TorchCall(node).function;
    return function.starts_with("aten.native_dropout") ||
           function.starts_with("aten._native_batch_norm_legit_functional");
  };
  if (std::ranges::none_of(graph.nodes, trains)) return;
  for (const format::Node& node : graph.nodes) {
    if (node.op != "BatchNormalization" || node.inputs.size() != 5 ||
        !TorchCall(node).function.starts_with("aten._native_batch_norm_legit_no_training"))
      continue;
    for (const int input : {3, 4}) graph.origins[node.inputs[input]] = Origin::constant;
  }
}

}  // namespace

// "%y : [num_users=1] = call_function[target=torch.ops.aten.relu.default](args = (%x,), kwargs =
// {})"
TorchCall::TorchCall(const format::Node& node)
    : function(between(node.torch_call, "target=torch.ops.", "]")),
      arguments(words_in(between(node.torch_call, "args = (", "), kwargs"), "%[], ")) {}

void separate_namesakes(format::Graph& graph) {
  std::set<std::string> stored;
  for (const format::Initializer& given : graph.initializers) stored.insert(given.name);
  std::set<std::string> twice;
  for (const format::Node& node : graph.nodes) {
    for (const std::string& name : node.outputs) {
      if (stored.contains(name)) twice.insert(name);
    }
  }
  const auto rename = [&](std::string& name) { name += twice.contains(name) ? "::result" : ""; };
  for (format::Value& output : graph.outputs) rename(output.name);
  for (format::Node& node : graph.nodes) {
    std::ranges::for_each(node.outputs, rename);
    for (std::string& name : node.inputs) {
      if (!twice.contains(name)) continue;
      const Words arguments = TorchCall(node).arguments;
      const auto is_given = [&](const char* prefix) {
        return std::ranges::count(arguments, prefix + name) > 0;
      };
      if (is_given("") == (is_given("p_") || is_given("b_") || is_given("c_"))) {
        throw Error(fmt::format("two values are named '{}'.", printable(name)),
                    "Give the module's attribute another name, and export it again.");
      }
      if (is_given("")) rename(name);
    }
  }
}

void switch_to_prediction(format::Graph& graph) {
  Readers readers = readers_in(graph);
  const format::Node caller;
  for (const format::Value& output : graph.outputs) readers[output.name].push_back(&caller);
  const auto is_read = [&](const std::string& name) { return !readers[name].empty(); };
  const auto is_input = [&](const std::string& name) {
    return std::ranges::count(graph.inputs, name, &format::Value::name) > 0;
  };
  std::vector<format::Node> nodes;
  for (const format::Node& given : graph.nodes) {
    if (const auto dropout = as_dropout(given, readers); !dropout.empty()) {
      nodes.insert(nodes.end(), dropout.begin(), dropout.end());
      continue;
    }
    format::Node& node = nodes.emplace_back(given);
    if (node.op == "Dropout" && node.inputs.size() == 3 && !is_input(node.inputs[2]))
      node.inputs.pop_back();
    if (node.op == "BatchNormalization" && node.outputs.size() > 1 &&
        std::none_of(given.outputs.begin() + 1, given.outputs.end(), is_read)) {
      node.outputs.resize(1);
      node.attributes.erase("training_mode");
    }
  }
  graph.nodes = std::move(nodes);
}

void find_origins(format::Graph& graph, const Metadata& of_graph,
                  const std::map<std::string, Metadata>& of_values) {
  const Parameters parameters(
      entry_of(of_graph, "pkg.torch.export.ExportedProgram.graph_signature"));
  // The exporter does not record `requires_grad`, so the recipe in the docs adds this list.
  const Words listed = words_in(entry_of(of_graph, "ingot.frozen"), "\n");
  const std::set<std::string_view> frozen(listed.begin(), listed.end());
  Alterations alterations(graph, parameters);
  std::set<std::string_view> copied;
  const Metadata none;
  for (const auto& [name, value] : graph.initializers) {
    if (!is_floating(value.dtype())) continue;
    const Metadata& metadata = of_values.contains(name) ? of_values.at(name) : none;
    const std::string_view kind =
        entry_of(metadata, "pkg.torch.export.graph_signature.InputSpec.kind");
    if (!kind.empty())
      graph.origins[name] =
          kind == "PARAMETER" && !frozen.contains(name) ? Origin::parameter : Origin::buffer;

    // The optimizer computes ahead what it can, such as a weight's transpose or a buffer's slice.
    Words sources = words_in(entry_of(metadata, "pkg.onnxscript.optimizer.folded_from"), "[]', ");
    const bool is_folded = kind.empty() && !sources.empty() && !parameters.names.empty();
    std::erase_if(sources, [&](auto source) {
      return !parameters.names.contains(source) || frozen.contains(source);
    });
    if (is_folded && sources.empty()) {
      graph.origins[name] = Origin::constant;
      continue;
    }
    const auto is_second_copy = [&](std::string_view source) {
      return alterations.holds(source) || !copied.insert(source).second;
    };
    const bool is_untied =
        is_folded && value.rank() == 2 && sources.size() == 1 && is_second_copy(sources[0]);
    if (is_untied || (value.rank() > 0 && alterations.affect(name)))
      graph.origins[name] = Origin::altered;
  }
  fix_frozen_statistics(graph);
}

std::string refusal_to_train(std::string_view name) {
  return fmt::format(
      "'{}' cannot be trained, since it is no longer one parameter of the PyTorch module: the "
      "exporter has folded batch norm into it, merged it with an equal one, or untied it. Export "
      "model.train() with optimize=False, or freeze all the file's weights",
      printable(name));
}

}  // namespace ingot::onnx::pytorch

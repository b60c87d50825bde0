// Writing out a file's functions where they are called.

#include <algorithm>
#include <unordered_map>

#include "ingot/base/format.h"
#include "ingot/onnx/limits.h"
#include "ingot/onnx/prepare.h"

namespace ingot::onnx {
namespace {

/// The most that writing functions out may copy, in names and attributes.
constexpr std::size_t kMostCopiedBytes = std::size_t{1} << 27;

/// One call of a function. The main graph stands in one that renames nothing.
struct Instance {
  /// Starts the name of each value that is the function's own.
  std::string prefix;
  /// The caller's names for the function's inputs and outputs.
  std::unordered_map<std::string_view, std::string> outer;
  format::Attributes attributes;

  std::string rename(const std::string& name) const {
    if (name.empty()) return name;
    const auto found = outer.find(name);
    return found != outer.end() ? found->second : prefix + name;
  }
};

class Inliner {
 public:
  explicit Inliner(format::File& file) : file_(file) {
    for (const format::Function& function : file.functions)
      functions_[{function.domain, function.name}] = &function;
  }

  format::Graph copy(const format::Graph& graph, const Instance& instance, int depth) {
    format::Graph result{graph.name, graph.inputs, graph.outputs, graph.initializers};
    if (depth == 0) result.origins = graph.origins;
    charge(graph.name.size());
    for (format::Value& value : result.inputs) rename(value, instance);
    for (format::Value& value : result.outputs) rename(value, instance);
    for (format::Initializer& value : result.initializers) rename(value.name, instance);
    append(graph, instance, depth, result.nodes);
    return result;
  }

 private:
  using Nodes = std::vector<format::Node>;
  using SharedGraph = std::shared_ptr<const format::Graph>;

  void append(const format::Graph& graph, const Instance& instance, int depth, Nodes& nodes) {
    if (depth > kDeepestNesting) {
      fail("a function calls itself, or functions and bodies are nested more than {} deep.",
           kDeepestNesting);
    }
    for (const format::Node& node : graph.nodes) {
      if (++count_ > kMostNodes)
        fail("with its functions written out, the model has over {} nodes.", kMostNodes);
      format::Node placed = copy(node, instance, depth);
      if (const auto found = functions_.find({node.domain, node.op}); found != functions_.end()) {
        expand(*found->second, placed, depth + 1, nodes);
      } else {
        nodes.push_back(std::move(placed));
      }
    }
  }

  format::Node copy(const format::Node& node, const Instance& instance, int depth) {
    format::Node result{node.op,   node.inputs, node.outputs,   {},
                        node.name, node.domain, node.torch_call};
    charge(node.op.size() + node.domain.size() + node.torch_call.size());
    if (!node.name.empty()) result.name.insert(0, instance.prefix);
    charge(result.name.size());
    for (std::string& name : result.inputs) rename(name, instance);
    for (std::string& name : result.outputs) rename(name, instance);
    for (const auto& [name, value] : node.attributes) {
      if (const auto* body = std::get_if<SharedGraph>(&value)) {
        result.attributes[name] =
            std::make_shared<format::Graph>(copy(**body, instance, depth + 1));
      } else if (const auto* reference = std::get_if<format::Reference>(&value)) {
        charge(reference->name.size());
        const auto given = instance.attributes.find(reference->name);
        if (given == instance.attributes.end()) continue;
        result.attributes[name] = given->second;
        // A copy counts the body's nodes at each use, and writes out the calls in a default.
        if (const auto* passed = std::get_if<SharedGraph>(&given->second))
          result.attributes[name] = std::make_shared<format::Graph>(copy(**passed, {}, depth + 1));
      } else {
        result.attributes[name] = value;
      }
    }
    charge(result.attributes);
    return result;
  }

  void expand(const format::Function& function, const format::Node& call, int depth, Nodes& nodes) {
    const format::Graph& body = function.body;
    if (call.inputs.size() > body.inputs.size() || call.outputs.size() > body.outputs.size())
      fail("{} has more inputs or outputs than its function.", describe(call));
    file_.opsets.insert(function.opsets.begin(), function.opsets.end());
    Instance instance{fmt::format("{}#{}/", function.name, count_), {}, call.attributes};
    instance.attributes.insert(function.defaults.begin(), function.defaults.end());
    charge(function.defaults);
    charge(instance.prefix.size() +
           sizeof(std::string) * (body.inputs.size() + function.opsets.size()));
    for (std::size_t i = 0; i < body.inputs.size(); ++i)
      instance.outer[body.inputs[i].name] = i < call.inputs.size() ? call.inputs[i] : "";
    Nodes aliases;  // for an output that is an input, or is another output as well
    for (std::size_t i = 0; i < call.outputs.size(); ++i) {
      if (call.outputs[i].empty()) continue;
      const auto [entry, is_new] = instance.outer.emplace(body.outputs[i].name, call.outputs[i]);
      if (!is_new) aliases.push_back({"Identity", {entry->second}, {call.outputs[i]}});
    }
    append(body, instance, depth, nodes);
    std::ranges::move(aliases, std::back_inserter(nodes));
  }

  void rename(std::string& name, const Instance& instance) {
    name = instance.rename(name);
    charge(name.size());
  }

  void rename(format::Value& value, const Instance& instance) {
    rename(value.name, instance);
    if (!value.shape) return;
    for (const format::Extent& extent : *value.shape) {
      const auto* name = std::get_if<std::string>(&extent);
      charge(name != nullptr ? name->size() : 0);
    }
  }

  void charge(const format::Attributes& attributes) {
    for (const auto& [name, value] : attributes) {
      charge(name.size() + sizeof(value));
      if (const auto* text = std::get_if<std::string>(&value)) charge(text->size());
      if (const auto* list = std::get_if<std::vector<std::int64_t>>(&value))
        charge(8 * list->size());
      if (const auto* list = std::get_if<std::vector<float>>(&value)) charge(4 * list->size());
      if (const auto* list = std::get_if<std::vector<std::string>>(&value)) {
        for (const std::string& text : *list) charge(text.size());
      }
    }
  }

  /// Counts the copy of a string or a list.
  void charge(std::size_t bytes) {
    copied_ += bytes + sizeof(std::string);
    if (copied_ > kMostCopiedBytes) {
      fail("with its functions written out, the model's nodes take over {} MiB.",
           kMostCopiedBytes >> 20U);
    }
  }

  format::File& file_;
  std::map<std::pair<std::string_view, std::string_view>, const format::Function*> functions_;
  std::int64_t count_ = 0;
  std::size_t copied_ = 0;
};

}  // namespace

void inline_functions(format::File& file) {
  file.graph = Inliner(file).copy(file.graph, {}, 0);
  file.functions.clear();
}

}  // namespace ingot::onnx

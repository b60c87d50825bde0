#include "ingot/tasks/pretrained/contents.h"

#include "ingot/base/error.h"
#include "ingot/onnx/model.h"
#include "ingot/onnx/prepare.h"
#include "ingot/tasks/pretrained/surgery.h"
#include "ingot/tasks/pretrained/weight_names.h"

namespace ingot::tasks {
namespace {

std::vector<OnnxContents::Parameter> parameters_in(const onnx::format::Graph& graph) {
  std::map<std::string_view, const onnx::format::Node*> readers;
  for (const onnx::format::Node& node : graph.nodes) {
    for (const std::string_view name : onnx::names_read(node)) {
      const auto [entry, is_first] = readers.emplace(name, &node);
      if (!is_first && entry->second->op == "Identity") entry->second = &node;
    }
  }
  const std::vector<onnx::Role> roles = onnx::find_roles(graph);
  std::vector<OnnxContents::Parameter> parameters;
  for (std::size_t i = 0; i < roles.size(); ++i) {
    const auto& [name, value] = graph.initializers[i];
    if (roles[i] != onnx::Role::parameter || !readers.contains(name)) continue;
    const onnx::format::Node& node = *readers[name];
    parameters.push_back(
        {name, value.shape(), node.op, node.outputs.empty() ? "" : node.outputs[0]});
  }
  return parameters;
}

}  // namespace

OnnxContents contents_of(const std::filesystem::path& path) {
  OnnxContents contents;
  onnx::format::File file = onnx::format::read(path);
  try {
    file = onnx::format::File(onnx::Model(file, path.string()).file());
  } catch (const InputError& error) {
    contents.refusal = error.what();
  }
  onnx::format::Graph& graph = file.graph;
  contents.inputs = graph.inputs;
  contents.outputs = graph.outputs;
  for (const onnx::format::Node& node : graph.nodes) ++contents.operators[node.op];
  if (!contents.refusal.empty() || graph.outputs.empty()) return contents;
  tidy_weights(graph);
  contents.parameters = parameters_in(graph);
  contents.features = ending_of(graph).features;
  return contents;
}

}  // namespace ingot::tasks

#pragma once

// What PyTorch's exporter records beside the graph. Training needs it, since ONNX has no buffers,
// no `detach` and no modes.

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "ingot/onnx/format.h"

namespace ingot::onnx::pytorch {

/// A node's `torch_call`, taken apart. It points into the node.
struct TorchCall {
  explicit TorchCall(const format::Node& node);

  /// Such as "aten.embedding.default"; or empty.
  std::string_view function;
  /// Numbers as they are written, and values by their names, with lists flattened.
  std::vector<std::string_view> arguments;
};

/// Unless it optimizes, the exporter may give a buffer `mean` and the result of `x.mean()` one
/// name. This renames such a result, if the calls tell which of the two each node reads.
void separate_namesakes(format::Graph& graph);

/// Makes the graph predict as the module does after `eval()`, whichever mode it was exported in. A
/// training scope switches dropout and batch statistics on again.
void switch_to_prediction(format::Graph& graph);

/// Fills in `graph.origins`, from the metadata of the graph and of its values by name.
void find_origins(format::Graph& graph, const format::Metadata& of_graph,
                  const std::map<std::string, format::Metadata>& of_values);

/// Why a weight of `Origin::altered` cannot be trained, and what to do.
std::string refusal_to_train(std::string_view name);

}  // namespace ingot::onnx::pytorch

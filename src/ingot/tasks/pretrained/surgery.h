#pragma once

// What is done to an ONNX graph before it is given a new task.

#include <optional>
#include <string>

#include "ingot/onnx/format.h"

namespace ingot::tasks {

/// How a graph's answer comes about: its output "logits", or else its first.
struct Ending {
  /// The value that its last linear layer reads. Without such a layer, the output itself, or what
  /// a softmax made it from.
  std::string features;
  /// That layer: a Gemm or MatMul, and what is added to it, if anything.
  std::optional<onnx::format::Node> product;
  std::string addend;
};
Ending ending_of(const onnx::format::Graph& graph);

/// Makes `value` the only output, and removes the nodes, inputs and weights that it does not need.
void cut_at(onnx::format::Graph& graph, const std::string& value);

/// Puts the weights in the order of their first use. Those that PyTorch left with names such as
/// "onnx::Conv_193" get their layer's again, as in "layer1.0.conv1.weight".
void tidy_weights(onnx::format::Graph& graph);

}  // namespace ingot::tasks

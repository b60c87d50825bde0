#pragma once

// Edits that prepare an ONNX graph for a new task.

#include <optional>
#include <string>

#include "ingot/onnx/format.h"

namespace ingot::tasks {

/// The layers that produce a graph's output "logits", or else its first output.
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

/// For a graph with one output that was exported for `batch` examples, and whose inputs now take
/// any number: a Reshape to [batch, ...] gets its operand's first size instead. Returns false, and
/// changes nothing, unless all those operands and the output then start with the batch.
bool free_batch(onnx::format::File& file, std::int64_t batch);

/// The rows of the smallest table in which the elements of `input` are looked up, if there is one.
std::optional<std::int64_t> rows_indexed_by(const onnx::format::Graph& graph,
                                            std::string_view input);

template <class Number>
Number attribute_of(const onnx::format::Node& node, std::string_view name, Number otherwise) {
  const auto found = node.attributes.find(name);
  const auto* value = found == node.attributes.end() ? nullptr : get_if<Number>(&found->second);
  return value == nullptr ? otherwise : *value;
}

}  // namespace ingot::tasks

#pragma once

// ONNX's operators. Each file in this folder has the rules of one family, and a table of them.

#include <functional>
#include <initializer_list>
#include <string_view>
#include <utility>
#include <vector>

#include "ingot/onnx/operators/call.h"

namespace ingot::onnx {

/// A node's outputs in order, where one may stand alone. Those that it does not name may be empty
/// or missing.
struct Outputs : Tensors {
  Outputs(Tensor output) : Tensors{std::move(output)} {}
  Outputs(Tensors outputs) : Tensors(std::move(outputs)) {}
  Outputs(std::initializer_list<Tensor> outputs) : Tensors(outputs) {}
};

/// Whether an operator's outputs are the items of one sequence, or its first input is a sequence.
enum class Sequence : std::uint8_t { none, makes, reads };

struct Operator {
  std::string_view name;
  std::function<Outputs(const Call&)> rule;
  /// The inputs at which floats are settings, such as Resize's scales. An initializer that leads
  /// to one is a constant, and no weight.
  std::vector<int> settings = {};
  /// The inputs at which an initializer is a variable that optimizers leave alone.
  std::vector<int> statistics = {};
  Sequence sequence = Sequence::none;
};

using Operators = std::vector<Operator>;

/// Null for an operator that Ingot does not have.
const Operator* find_operator(const format::Node& node);

Operators elementwise_operators();
Operators activation_operators();
Operators creation_operators();
Operators shape_operators();
Operators slicing_operators();
Operators indexing_operators();
Operators reduction_operators();
Operators control_operators();
Operators convolution_operators();
Operators pooling_operators();
Operators normalization_operators();
Operators product_operators();
Operators probability_operators();
Operators recurrent_operators();
Operators attention_operators();
Operators resize_operators();
Operators sampling_operators();

}  // namespace ingot::onnx

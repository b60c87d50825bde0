#pragma once

// From the nodes of a file to the nodes of a graph.

#include <string>
#include <unordered_map>
#include <unordered_set>
#include <variant>
#include <vector>

#include "ingot/nn/weights.h"
#include "ingot/onnx/prepare.h"
#include "ingot/onnx/sizes.h"

namespace ingot::onnx {

/// One building of a model.
class Importer {
 public:
  Importer(const Prepared& model, nn::Scope scope) : model_(model), scope_(std::move(scope)) {}

  /// As `Model::apply`.
  Tensors apply(const Tensors& inputs, const std::vector<std::string>& names = {});

  /// After a failure: whether the building would have needed the value of this input.
  bool wanted(const Tensor& input) const { return wanted_.contains(input.id()); }
  /// Whether the graph's structure depends on the present value of a weight.
  bool read_weights() const { return read_weights_; }

 private:
  friend class Call;
  /// A tensor, or a sequence of them.
  using Value = std::variant<Tensor, Tensors>;
  using Values = std::unordered_map<std::string_view, Value>;

  /// The values of these names, or else the graph's outputs.
  Tensors build(const format::Graph& graph, const Tensors& arguments,
                std::vector<std::string_view> names = {});
  void build(const format::Node& node, int number);
  /// An initializer of the main graph.
  Tensor weight(std::size_t index) const;
  const Value& find(std::string_view name) const;
  const Tensor& value_of(std::string_view name) const;
  /// The elements of `x`, now.
  Tensor read(const Tensor& x);

  const Prepared& model_;
  nn::Scope scope_;
  /// Those of the main graph, and then of each body that is being built.
  std::vector<Values> values_;
  KnownSizes sizes_;
  std::int64_t built_ = 0;
  std::int64_t searched_ = 0;
  std::unordered_set<std::uint64_t> wanted_;
  bool read_weights_ = false;
};

/// The tensor that an initializer stands for: a variable under `scope`, or a constant.
Tensor place(const format::Initializer& initializer, Role role, const nn::Scope& scope);

/// A tensor from a file, with a lone number in the form that rewrites look for.
Tensor as_constant(const Tensor& value);

/// Throws unless there is an argument of the declared type for each input. One may be empty.
void check_arguments(const Prepared& model, const Tensors& arguments);

/// An `input` for each of the model's.
Tensors placeholders_of(const Prepared& model);

}  // namespace ingot::onnx

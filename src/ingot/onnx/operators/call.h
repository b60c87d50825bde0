#pragma once

// What an operator's rule sees of its node.

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "ingot/nn/weights.h"
#include "ingot/onnx/format.h"
#include "ingot/onnx/pytorch.h"

namespace ingot::onnx {

class Importer;

using Integers = std::vector<std::int64_t>;

/// One node, with tensors for its inputs.
///
/// A rule that cannot go on just throws, and the importer adds the node's name. If some sizes were
/// symbolic, `Model::run` then tries again with numbers, so a rule may call `Dim::value` where it
/// must. An input or attribute that the rule never asked about might have changed the result, and
/// is refused.
class Call {
 public:
  Call(Importer& importer, const format::Node& node, Tensors inputs);

  const std::string& op() const { return node_.op; }
  pytorch::TorchCall torch_call() const { return pytorch::TorchCall(node_); }
  /// The version of the standard operators that the file uses.
  std::int64_t opset() const;
  /// The scope that the model is applied in, for its generator and its updates.
  const nn::Scope& scope() const;
  bool training() const { return scope().training(); }

  /// Whether an optional input is given.
  bool has(int input) const;
  /// Throws if it is not given.
  const Tensor& operator[](int input) const;
  /// An empty tensor if it is not given.
  Tensor optional(int input) const { return has(input) ? (*this)[input] : Tensor(); }
  /// The items of the first input, for a row that reads a sequence.
  const Tensors& sequence() const;
  /// All from `first` on.
  Tensors inputs(int first = 0) const;

  // The elements of an input that decides the shape or the structure of the result. If they depend
  // on the model's arguments, `Model::run` builds the model for each value of those.

  /// Whole numbers, which may be expressions of named dimensions.
  Shape sizes_in(int input) const;
  Integers integers_in(int input) const;
  std::vector<double> reals_in(int input) const;
  /// The same for a list that older opsets give as an attribute. It may be absent.
  Shape sizes_in(int input, std::string_view attribute) const;
  std::optional<Integers> integers_in(int input, std::string_view attribute) const;
  /// The only element.
  Dim size_in(int input) const;
  Scalar scalar_in(int input) const;
  /// The value of any tensor.
  Tensor read(const Tensor& tensor) const;
  /// As `sizes_in`, for a rule that can do without: nothing, unless sizes and constants decide it.
  std::optional<Shape> known(const Tensor& tensor) const;

  // Attributes. One with no default must be there. A list that is not there is empty.

  bool has(std::string_view attribute) const;
  std::int64_t integer(std::string_view name, std::optional<std::int64_t> otherwise = {}) const;
  bool flag(std::string_view name, bool otherwise = false) const;
  double real(std::string_view name, std::optional<double> otherwise = {}) const;
  std::string text(std::string_view name, std::optional<std::string_view> otherwise = {}) const;
  Integers integers(std::string_view name, const Integers& otherwise = {}) const;
  std::vector<double> reals(std::string_view name) const;
  std::vector<std::string> texts(std::string_view name) const;
  Tensor tensor(std::string_view name) const;
  const format::Graph& graph(std::string_view name) const;
  /// Where an attribute's text stands among `choices`, of which the first is its default.
  int choice(std::string_view name, std::initializer_list<std::string_view> choices) const;
  /// An attribute that holds one of ONNX's type codes.
  DType dtype(std::string_view name, std::optional<DType> otherwise = {}) const;
  /// An attribute that names one of `rank` axes, counted from the start.
  int axis(std::string_view name, int rank, std::optional<std::int64_t> otherwise = {}) const;
  /// Accepts an attribute that makes no difference here.
  void ignore(std::string_view attribute) const { asked_attributes_.emplace(attribute); }

  /// The outputs that the node lists, those left out by an empty name too.
  int output_count() const { return static_cast<int>(node_.outputs.size()); }
  /// Whether the node names this output.
  bool wants(int output) const { return output < output_count() && !node_.outputs[output].empty(); }

  /// The outputs of a graph in an attribute, which may use any value around it.
  Tensors apply(const format::Graph& body, const Tensors& arguments) const;

  /// Throws "`what` is not supported".
  [[noreturn]] static void refuse(std::string_view what);
  /// Refuses what the rule did not ask about.
  void check_all_asked() const;

 private:
  /// Null if it is absent and not `required`.
  template <class T>
  const T* find(std::string_view name, bool required) const;

  Importer& importer_;
  const format::Node& node_;
  Tensors inputs_;
  mutable std::set<int> asked_inputs_;
  mutable std::set<std::string, std::less<>> asked_attributes_;
};

}  // namespace ingot::onnx

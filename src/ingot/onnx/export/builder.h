#pragma once

#include <functional>
#include <unordered_map>

#include "ingot/graph/node.h"
#include "ingot/onnx/format.h"

namespace ingot::onnx::exporting {

using Names = std::vector<std::string>;
using Ints = std::vector<std::int64_t>;

/// An ONNX graph in the making, with the bodies within it. Its values are known by name.
class Builder {
 public:
  /// The names of the inputs and of the outputs must all differ.
  Builder(const Tensors& inputs, const Names& outputs);

  std::string node(std::string op, Names inputs, format::Attributes attributes = {});
  Names nodes(std::string op, Names inputs, format::Attributes attributes, std::size_t results);
  /// For a node that cannot fail, and has only integers as attributes. It is made once, in the
  /// outermost graph that has its inputs, and so never repeats in a loop.
  std::string shared(std::string op, Names inputs, format::Attributes attributes = {});

  /// A variable or data, under its own name if that is free.
  std::string weight(const Tensor& leaf);
  std::string scalar(const Scalar& value, DType dtype);
  std::string ints(const Ints& values);
  /// The named dimension as int64 [1], from the first input that has it.
  std::string named_size(const std::string& name);

  /// A graph of the nodes that `make` adds, from its parameters to its results.
  std::shared_ptr<const format::Graph> body(const Tensors& parameters, const Tensors& results,
                                            const std::function<Names(const Names&)>& make);
  /// The whole, without what its outputs do not need. `values` are those of `results`.
  format::Graph finish(const Names& values, const Tensors& results);

 private:
  struct Level {
    format::Graph graph;
    std::unordered_map<std::string, std::string> shared;
  };

  std::string claim(const std::string& wish, std::size_t depth);
  Names add(format::Node node, std::size_t results, std::size_t depth);
  std::string constant(const std::string& key, const Tensor& value);

  Tensors inputs_;
  Names outputs_;
  /// The main graph, and then the bodies that are open.
  std::vector<Level> levels_;
  std::unordered_map<std::string, std::size_t> depth_of_;
  std::unordered_map<std::string, int> repeats_;
};

}  // namespace ingot::onnx::exporting

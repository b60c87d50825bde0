#include "ingot/onnx/export/builder.h"

#include <algorithm>
#include <unordered_set>

#include "ingot/base/format.h"
#include "ingot/graph/leaves.h"

namespace ingot::onnx::exporting {
namespace {

using NameSet = std::unordered_set<std::string>;

format::Value declared(const std::string& name, const Tensor& like) {
  std::vector<format::Extent> shape;
  for (const Dim& size : like.shape()) {
    size.is_constant() ? shape.emplace_back(size.value()) : shape.emplace_back(to_string(size));
  }
  return {name, like.dtype(), shape};
}

void collect_reads(const format::Node& node, NameSet& read) {
  read.insert(node.inputs.begin(), node.inputs.end());
  for (const auto& [name, value] : node.attributes) {
    if (const auto* body = std::get_if<std::shared_ptr<const format::Graph>>(&value)) {
      for (const format::Node& inner : (*body)->nodes) collect_reads(inner, read);
    }
  }
}

/// A rule that spans several ops leaves behind what the rules of its parts have made.
void drop_unread(format::Graph& graph) {
  NameSet read;
  for (const format::Value& output : graph.outputs) read.insert(output.name);
  const auto is_read = [&](const std::string& name) { return read.contains(name); };
  std::vector<format::Node> kept;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (std::ranges::any_of(node->outputs, is_read))
      collect_reads(kept.emplace_back(std::move(*node)), read);
  }
  std::ranges::reverse(kept);
  graph.nodes = std::move(kept);
  std::erase_if(graph.initializers, [&](const auto& weight) { return !is_read(weight.name); });
}

}  // namespace

Builder::Builder(const Tensors& inputs, const Names& outputs)
    : inputs_(inputs), outputs_(outputs), levels_(1) {
  levels_[0].graph.name = "main";
  for (const Tensor& x : inputs)
    levels_[0].graph.inputs.push_back(declared(claim(x.node().attributes.text, 0), x));
  for (const std::string& name : outputs) claim(name, 0);
}

std::string Builder::claim(const std::string& wish, std::size_t depth) {
  std::string name = wish;
  while (!depth_of_.emplace(name, depth).second)
    name = fmt::format("{}_{}", wish, ++repeats_[wish]);
  return name;
}

Names Builder::add(format::Node node, std::size_t results, std::size_t depth) {
  // The slash keeps these from taking a name that a later variable would want.
  while (node.outputs.size() < results) node.outputs.push_back(claim('/' + node.op, depth));
  node.name = node.outputs[0];
  return levels_[depth].graph.nodes.emplace_back(std::move(node)).outputs;
}

Names Builder::nodes(std::string op, Names inputs, format::Attributes attributes,
                     std::size_t results) {
  return add({std::move(op), std::move(inputs), {}, std::move(attributes)}, results,
             levels_.size() - 1);
}

std::string Builder::node(std::string op, Names inputs, format::Attributes attributes) {
  return nodes(std::move(op), std::move(inputs), std::move(attributes), 1)[0];
}

std::string Builder::shared(std::string op, Names inputs, format::Attributes attributes) {
  std::size_t depth = 0;
  std::string key = op;
  for (const std::string& name : inputs) {
    depth = std::max(depth, depth_of_.at(name));
    key += fmt::format(" {}:{}", name.size(), name);
  }
  for (const auto& [name, value] : attributes) {
    const auto* const one = std::get_if<std::int64_t>(&value);
    key += fmt::format(" {}={}", name, join(one != nullptr ? Ints{*one} : std::get<Ints>(value)));
  }
  std::string& known = levels_[depth].shared[key];
  if (known.empty())
    known = add({std::move(op), std::move(inputs), {}, std::move(attributes)}, 1, depth)[0];
  return known;
}

std::string Builder::weight(const Tensor& leaf) {
  const std::string& own = leaf.node().attributes.text;
  const std::string name = claim(own.empty() ? "/data" : own, 0);
  levels_[0].graph.initializers.push_back({name, leaf});
  return name;
}

std::string Builder::constant(const std::string& key, const Tensor& value) {
  std::string& known = levels_[0].shared[key];
  if (known.empty())
    levels_[0].graph.initializers.push_back({known = claim("/constant", 0), value});
  return known;
}

std::string Builder::scalar(const Scalar& value, DType dtype) {
  const Scalar exact = value.astype(dtype);
  std::byte bytes[sizeof(double)];
  exact.store(bytes);
  return constant(fmt::format("{} {}", dtype, exact),
                  from_bytes(std::span(bytes).first(size_of(dtype)), {}, dtype));
}

std::string Builder::ints(const Ints& values) {
  return constant(fmt::format("[{}]", join(values)), asarray(values));
}

std::string Builder::named_size(const std::string& name) {
  for (const Tensor& x : inputs_) {
    const std::int64_t axis = std::ranges::find(x.shape(), Dim(name)) - x.shape().begin();
    if (axis < x.rank())
      return shared("Shape", {x.node().attributes.text}, {{"start", axis}, {"end", axis + 1}});
  }
  fail("onnx.save: the size '{}' is not that of any input's axis.", name);
}

std::shared_ptr<const format::Graph> Builder::body(const Tensors& parameters,
                                                   const Tensors& results,
                                                   const std::function<Names(const Names&)>& make) {
  levels_.emplace_back();
  format::Graph graph{.name = claim("/body", 0)};
  Names names;
  for (const Tensor& x : parameters)
    graph.inputs.push_back(
        declared(names.emplace_back(claim("/parameter", levels_.size() - 1)), x));
  const Names values = make(names);
  // A body's outputs must be its own, and all different.
  for (std::size_t i = 0; i < values.size(); ++i)
    graph.outputs.push_back(declared(node("Identity", {values[i]}), results[i]));
  graph.nodes = std::move(levels_.back().graph.nodes);
  levels_.pop_back();
  drop_unread(graph);
  return std::make_shared<format::Graph>(std::move(graph));
}

format::Graph Builder::finish(const Names& values, const Tensors& results) {
  format::Graph& graph = levels_[0].graph;
  for (std::size_t i = 0; i < values.size(); ++i) {
    add({"Identity", {values[i]}, {outputs_[i]}}, 1, 0);
    graph.outputs.push_back(declared(outputs_[i], results[i]));
  }
  drop_unread(graph);
  return std::move(graph);
}

}  // namespace ingot::onnx::exporting

#include "ingot/graph/key.h"

#include <bit>

#include "ingot/graph/walk.h"

namespace ingot {
namespace {

void append_text(std::string& key, std::string_view text) {
  append_key(key, std::ssize(text));
  key += text;
}

}  // namespace

void append_key(std::string& key, std::int64_t number) {
  key.append(reinterpret_cast<const char*>(&number), sizeof number);
}

void append_key(std::string& key, const Attributes& attributes) {
  key += static_cast<char>(attributes.dtype);
  for (const Dim& dim : attributes.dims) {
    key += dim.is_constant() ? 'c' : 's';
    dim.is_constant() ? append_key(key, dim.value()) : append_text(key, to_string(dim));
  }
  for (const std::int64_t number : attributes.ints) append_key(key += 'i', number);
  const Scalar& value = attributes.value;
  append_key(key += 'v', is_floating(value.dtype()) ? std::bit_cast<std::int64_t>(value.real())
                                                    : value.integer());
  for (const auto& body : attributes.bodies) append_key(key += 'b', *body);
  append_text(key += 't', attributes.text);
}

void append_key(std::string& key, const Graph& graph) {
  ById<std::int64_t> numbers;
  const auto append_tensors = [&](const Tensors& tensors) {
    append_key(key, std::ssize(tensors));
    for (const Tensor& tensor : tensors) append_key(key, numbers.at(tensor.id()));
  };
  const std::vector<NodePtr> order = ordered_nodes(graph);
  append_key(key, std::ssize(order));
  for (const NodePtr& node : order) {
    key += static_cast<char>(node->op);
    append_key(key, node->attributes);
    append_tensors(node->operands);
    for (std::size_t i = 0; i < node->results.size(); ++i) {
      numbers.emplace(node->id + i, std::ssize(numbers));
    }
  }
  append_tensors(graph.parameters);
  append_tensors(graph.results);
}

}  // namespace ingot

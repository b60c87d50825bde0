#include "ingot/graph/listing.h"

#include "ingot/base/text.h"
#include "ingot/graph/origin.h"
#include "ingot/graph/primitive.h"
#include "ingot/graph/walk.h"

namespace ingot {
namespace {

/// The op, and the attributes that its type does not show.
std::string heading(const Node& node) {
  const Attributes& attributes = node.attributes;
  std::string text(to_string(node.op));
  if (node.op == Op::reduce) {
    text += fmt::format(" {}", to_string(static_cast<Op>(attributes.value.integer())));
  } else if (node.op == Op::constant || attributes.value != Scalar()) {
    text += fmt::format(" {}", attributes.value);
  }
  if (!attributes.text.empty()) text += fmt::format(" '{}'", printable(attributes.text));
  if (!attributes.ints.empty()) text += fmt::format(" {{{}}}", join(attributes.ints));
  if (!attributes.dims.empty() && attributes.dims != node.results[0].shape) {
    text += fmt::format(" {}", attributes.dims);
  }
  return text;
}

std::string types(const Node& node) {
  return join(node.results, ", ", [](const Type& type) { return to_string(type); });
}

/// A graph's nodes in order, numbered from `next` on. Two graphs may share a node, such as a
/// constant, and each then lists it under a number of its own.
struct Numbered {
  Numbered(const Graph& graph, int& next) : nodes(ordered_nodes(graph)) {
    for (const NodePtr& node : nodes) numbers[node->id] = next++;
  }

  int of(const Node& node) const { return numbers.at(node.id); }

  std::vector<NodePtr> nodes;
  ById<int> numbers;
};

void write_text(const Graph& graph, const std::string& indent, int& next, std::string& text) {
  const Numbered numbered(graph, next);
  const auto names = [&](const Tensors& tensors) {
    return join(tensors, ", ", [&](const Tensor& x) {
      const int number = numbered.of(x.node());
      return x.node().results.size() == 1 ? fmt::format("%{}", number)
                                          : fmt::format("%{}.{}", number, x.index());
    });
  };
  for (const NodePtr& node : numbered.nodes) {
    const std::string site = origin(node->site);
    text += fmt::format("{}%{} = {}", indent, numbered.of(*node), heading(*node));
    if (!node->operands.empty()) text += fmt::format(" ({})", names(node->operands));
    text += fmt::format(" : {}{}{}\n", types(*node), site.empty() ? "" : "  # ", site);
    for (const auto& body : node->attributes.bodies) write_text(*body, indent + "    ", next, text);
  }
  text += fmt::format("{}return {}\n", indent, names(graph.results));
}

std::string dot_label(const Node& node) {
  std::string label;
  for (const std::string& line : {heading(node), types(node), origin(node.site)}) {
    const std::string literal = in_quotes(line);
    if (!line.empty()) label += literal.substr(1, literal.size() - 2) + "\\n";
  }
  // Graphviz reads HTML entities even in plain labels.
  std::string escaped;
  for (const char c : label) c == '&' ? escaped += "&amp;" : escaped += c;
  return escaped;
}

/// Returns the number of a node that the graph's results point to.
int write_dot(const Graph& graph, int& next, std::string& text) {
  const Numbered numbered(graph, next);
  const auto edges = [&](const Tensors& sources, int target) {
    for (const Tensor& x : sources) {
      text += fmt::format("  n{} -> n{}", numbered.of(x.node()), target);
      text += x.node().results.size() == 1 ? ";\n" : fmt::format(" [label={}];\n", x.index());
    }
  };
  for (const NodePtr& node : numbered.nodes) {
    const int number = numbered.of(*node);
    text += fmt::format("  n{} [label=\"{}\"{}{}];\n", number, dot_label(*node),
                        node->operands.empty() ? ", shape=ellipse" : "",
                        backward_role(node->site) ? ", style=filled" : "");
    edges(node->operands, number);
    for (const auto& body : node->attributes.bodies) {
      text += fmt::format("  subgraph cluster_{} {{\n  label=\"body of {}\";\n", next,
                          to_string(node->op));
      const int end = write_dot(*body, next, text);
      text += fmt::format("  }}\n  n{} -> n{} [style=dashed];\n", end, number);
    }
  }
  const int end = next++;
  text += fmt::format("  n{} [label=\"return\", shape=plain];\n", end);
  edges(graph.results, end);
  return end;
}

}  // namespace

std::string graph_text(const Tensors& tensors) {
  std::string text;
  int next = 0;
  write_text({{}, tensors}, "", next, text);
  return text;
}

std::string graphviz(const Tensors& tensors) {
  std::string text = "digraph ingot {\n  node [shape=box];\n";
  int next = 0;
  write_dot({{}, tensors}, next, text);
  return text + "}\n";
}

}  // namespace ingot

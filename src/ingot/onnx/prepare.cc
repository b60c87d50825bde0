#include "ingot/onnx/prepare.h"

#include <algorithm>
#include <queue>
#include <unordered_map>
#include <unordered_set>

#include "ingot/base/format.h"
#include "ingot/onnx/operators/table.h"

namespace ingot::onnx {
namespace {

using Body = std::shared_ptr<const format::Graph>;
using NameSet = std::unordered_set<std::string_view>;

/// The position of the node that makes each of a graph's values.
using Sources = std::unordered_map<std::string_view, int>;
constexpr int kNoNode = -1;

Sources sources_in(const format::Graph& graph) {
  Sources sources;
  const auto add = [&](const std::string& name, int node) {
    if (name.empty()) fail("an input or initializer has no name.");
    if (!sources.emplace(name, node).second) fail("two values are named '{}'.", printable(name));
  };
  for (const format::Value& input : graph.inputs) add(input.name, kNoNode);
  for (const format::Initializer& initializer : graph.initializers) add(initializer.name, kNoNode);
  for (int i = 0; i < std::ssize(graph.nodes); ++i) {
    for (const std::string& name : graph.nodes[i].outputs) {
      if (!name.empty()) add(name, i);
    }
  }
  return sources;
}

/// The names that a graph uses and does not define.
std::vector<std::string_view> free_names(const format::Graph& graph) {
  const Sources sources = sources_in(graph);
  std::vector<std::string_view> names;
  for (const format::Node& node : graph.nodes)
    std::ranges::copy(names_read(node), std::back_inserter(names));
  for (const format::Value& output : graph.outputs) names.emplace_back(output.name);
  std::erase_if(names, [&](std::string_view name) { return sources.contains(name); });
  return names;
}

/// Each node after those that it reads, and otherwise as the file has them.
std::vector<int> order_of_nodes(const format::Graph& graph) {
  const Sources sources = sources_in(graph);
  std::vector<std::vector<int>> readers(graph.nodes.size());
  std::vector<int> awaited(graph.nodes.size());
  std::priority_queue<int, std::vector<int>, std::greater<>> ready;
  for (int i = 0; i < std::ssize(graph.nodes); ++i) {
    for (const std::string_view name : names_read(graph.nodes[i])) {
      const auto source = sources.find(name);
      if (source == sources.end() || source->second == kNoNode) continue;
      readers[source->second].push_back(i);
      ++awaited[i];
    }
    if (awaited[i] == 0) ready.push(i);
  }
  std::vector<int> order;
  while (!ready.empty()) {
    order.push_back(ready.top());
    ready.pop();
    for (const int reader : readers[order.back()]) {
      if (--awaited[reader] == 0) ready.push(reader);
    }
  }
  const auto stuck = std::ranges::find_if(awaited, [](int count) { return count > 0; });
  if (stuck != awaited.end()) {
    fail("the graph has a cycle, which {} is in or waits for.",
         describe(graph.nodes[stuck - awaited.begin()]));
  }
  return order;
}

format::Graph in_order(format::Graph graph) {
  // Older files list their initializers among the inputs too.
  NameSet initialized;
  for (const format::Initializer& given : graph.initializers) initialized.insert(given.name);
  std::erase_if(graph.inputs, [&](const auto& input) { return initialized.contains(input.name); });

  for (format::Node& node : graph.nodes) {
    for (auto& [name, value] : node.attributes) {
      if (Body* body = std::get_if<Body>(&value))
        *body = std::make_shared<format::Graph>(in_order(**body));
    }
  }
  std::vector<format::Node> nodes;
  for (const int i : order_of_nodes(graph)) nodes.push_back(std::move(graph.nodes[i]));
  graph.nodes = std::move(nodes);
  return graph;
}

void collect_missing(const format::Graph& graph, std::set<std::string>& missing) {
  for (const format::Node& node : graph.nodes) {
    if (find_operator(node) == nullptr)
      missing.insert(printable(node.domain.empty() ? node.op : node.domain + '.' + node.op));
    for_each_body(node, [&](const format::Graph& body) { collect_missing(body, missing); });
  }
}

void check_support(const format::File& file) {
  std::set<std::string> operators;
  collect_missing(file.graph, operators);
  std::vector<std::string> missing(file.unsupported.begin(), file.unsupported.end());
  if (!operators.empty()) {
    missing.insert(missing.begin(), fmt::format("the operator{} {}",
                                                operators.size() > 1 ? "s" : "", join(operators)));
  }
  if (!missing.empty()) fail("Ingot does not support {}.", join(missing, "; nor "));
}

void check_interface(const format::File& file) {
  if (file.graph.outputs.empty()) fail("the model has no outputs.");
  if (!file.graph.nodes.empty() && !file.opsets.contains(""))
    fail("the model does not say which opset its operators are from.");
  for (const format::Value& input : file.graph.inputs) {
    if (!input.dtype) fail("the input '{}' has no type.", printable(input.name));
  }
  if (const auto names = free_names(file.graph); !names.empty())
    fail("the value '{}' is used, but no node, input or initializer gives it.",
         printable(names[0]));
}

}  // namespace

Prepared::Prepared(format::File read, std::string_view origin)
    : file(std::move(read)), origin(origin) {
  try {
    inline_functions(file);
    check_support(file);
    file.graph = in_order(std::move(file.graph));
    check_interface(file);
    roles = find_roles(file.graph);
  } catch (const Error& error) {
    throw InputError(error.within(origin));
  }
}

void for_each_body(const format::Node& node,
                   const std::function<void(const format::Graph&)>& visit) {
  for (const auto& [name, value] : node.attributes) {
    if (const Body* body = std::get_if<Body>(&value)) visit(**body);
  }
}

std::vector<std::string_view> names_read(const format::Node& node) {
  std::vector<std::string_view> names(node.inputs.begin(), node.inputs.end());
  std::erase(names, "");
  for_each_body(node, [&](const format::Graph& body) {
    std::ranges::copy(free_names(body), std::back_inserter(names));
  });
  return names;
}

std::string describe(const format::Node& node) {
  if (node.name.empty() && !node.outputs.empty())
    return fmt::format("the {} that makes '{}'", printable(node.op), printable(node.outputs[0]));
  return fmt::format("{} '{}'", printable(node.op), printable(node.name));
}

}  // namespace ingot::onnx

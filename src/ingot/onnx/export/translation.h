#pragma once

// From Ingot's nodes to ONNX's, by a rule for each op.

#include <span>

#include "ingot/graph/walk.h"
#include "ingot/onnx/export/view.h"

namespace ingot::onnx::exporting {

/// The ops that have no rule, and the user's lines that made each.
using Refusals = std::map<std::string, Names>;

/// That of one graph or body.
class Translation {
 public:
  Translation(Builder& out, Refusals& refusals) : out(out), refusals_(refusals) {}

  /// Adds the nodes that compute the graph's results from `arguments`, and gives their values.
  Names run(const Graph& graph, const Views& arguments);
  /// The same for a body within this graph.
  Names run_body(const Graph& body, const Views& arguments) const;

  /// Of any tensor that the node in hand depends on.
  const View& operator[](const Tensor& x) const { return views_.at(x.id()); }
  /// The node behind `x`, if it has this op and nothing else reads it: a rule may then absorb it.
  const Node* sole(const Tensor& x, Op op) const;

  Builder& out;

 private:
  Views translate(const Node& node);
  Views refuse(const Node& node);

  Refusals& refusals_;
  ById<View> views_;
  ById<int> readers_;
};

struct Rule {
  Op op;
  /// A view for each result, or for the first few if no others are ever read. None if the rule does
  /// not apply.
  Views (*apply)(const Translation& t, const Node& node);
};

// Each is a file. The first rule that applies is taken, in this order.
std::span<const Rule> layer_rules();
std::span<const Rule> array_rules();
std::span<const Rule> control_rules();
Views elementwise(const Translation& t, const Node& node);

}  // namespace ingot::onnx::exporting

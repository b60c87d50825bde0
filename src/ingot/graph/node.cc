#include "ingot/graph/node.h"

#include <atomic>

#include "ingot/graph/primitive.h"

namespace ingot {
namespace {

std::atomic<std::uint64_t> unused_id = 1;

/// While a node is being destroyed, the nodes that must be released after it.
thread_local std::vector<NodePtr>* orphans = nullptr;

}  // namespace

std::string to_string(const Type& type) { return fmt::format("{}{}", type.dtype, type.shape); }

bool Guard::holds(const Sizes& sizes) const {
  const std::int64_t slack = (right - left).evaluate(sizes);
  return relation == Relation::equal ? slack == 0 : slack >= 0;
}

// Releasing operands in a loop, not by recursion, lets a graph be deeper than the stack.
Node::~Node() {
  std::vector<NodePtr> pending;
  const bool outermost = orphans == nullptr;
  if (outermost) orphans = &pending;
  for (Tensor& operand : operands) orphans->push_back(std::move(operand.node_));
  if (!outermost) return;
  while (!pending.empty()) {
    const NodePtr last = std::move(pending.back());
    pending.pop_back();
  }
  orphans = nullptr;
}

NodePtr make_node(Op op, Tensors operands, Attributes attributes) {
  auto node = std::make_shared<Node>();
  node->op = op;
  node->operands = std::move(operands);
  node->attributes = std::move(attributes);
  node->site = Site::current();
  Inference inference(*node);
  primitive(op).infer(inference);
  node->id = unused_id.fetch_add(node->results.size() + 1, std::memory_order_relaxed);
  return node;
}

Tensor make(Op op, Tensors operands, Attributes attributes) {
  return Tensor(make_node(op, std::move(operands), std::move(attributes)));
}

Tensors results_of(const NodePtr& node) {
  Tensors results;
  results.reserve(node->results.size());
  for (int i = 0; i < std::ssize(node->results); ++i) results.emplace_back(node, i);
  return results;
}

std::uint64_t next_id() { return unused_id.load(std::memory_order_relaxed); }

int normalize_axis(std::string_view function, std::int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) {
    fail("{}: there is no axis {} in a tensor of rank {}.", function, axis, rank);
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

}  // namespace ingot

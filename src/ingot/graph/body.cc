#include "ingot/graph/body.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/primitive.h"
#include "ingot/graph/walk.h"

namespace ingot {
namespace {

thread_local Tensor current_iteration;

using NodeSet = std::unordered_set<const Node*>;

/// Closes the graph of the nodes `inside`, which are among `order`: those from id `oldest` on.
std::shared_ptr<const Graph> close_over(std::uint64_t oldest, const std::vector<NodePtr>& order,
                                        const NodeSet& inside, Tensors parameters,
                                        const Tensors& results, Tensors& captures) {
  const auto is_inside = [&](const Tensor& tensor) { return inside.contains(&tensor.node()); };
  ById<Tensor> replacements;
  const auto capture = [&](Tensor tensor) {
    // An older view or constant is captured as it is, since the user may differentiate against it.
    const auto is_new = [&](Kind kind) {
      return tensor.id() >= oldest && kind_of(tensor.node()) == kind;
    };
    while (!is_inside(tensor) && is_new(Kind::view)) tensor = Tensor(tensor.node().operands[0]);
    if (is_inside(tensor) || is_new(Kind::splat)) return;
    if (replacements.contains(tensor.id())) return;
    parameters.push_back(replacements[tensor.id()] = parameter(type_of(tensor)));
    captures.push_back(tensor);
  };
  for (const NodePtr& node : order) {
    if (inside.contains(node.get())) std::ranges::for_each(node->operands, capture);
  }
  std::ranges::for_each(results, capture);
  return std::make_shared<Graph>(
      Graph{std::move(parameters), substitute(results, std::move(replacements))});
}

}  // namespace

Tensor parameter(const Type& type) {
  return make(Op::parameter, {}, {.dtype = type.dtype, .dims = type.shape});
}

Tensors parameters_like(const Tensors& tensors) {
  Tensors parameters;
  for (const Tensor& x : tensors) parameters.push_back(parameter(type_of(x)));
  return parameters;
}

std::shared_ptr<const Graph> close_body(Tensors parameters, const Tensors& results,
                                        Tensors& captures) {
  NodeSet inside;
  std::uint64_t oldest = next_id();
  for (const Tensor& p : parameters) {
    inside.insert(&p.node());
    oldest = std::min(oldest, p.id());
  }
  const std::vector<NodePtr> order = topological_order(results, oldest);
  for (const NodePtr& node : order) {
    const auto is_inside = [&](const Tensor& x) { return inside.contains(&x.node()); };
    if (std::ranges::any_of(node->operands, is_inside)) inside.insert(node.get());
  }
  return close_over(oldest, order, inside, std::move(parameters), results, captures);
}

std::shared_ptr<const Graph> close_branch(const std::function<Tensors()>& branch,
                                          Tensors& captures) {
  const std::uint64_t first = next_id();
  const Tensors results = branch();
  const std::vector<NodePtr> order = topological_order(results, first);
  NodeSet inside;
  for (const NodePtr& node : order) {
    if (kind_of(*node) != Kind::leaf) inside.insert(node.get());
  }
  return close_over(first, order, inside, {}, results, captures);
}

Tensors joined(std::initializer_list<Tensors> lists) {
  Tensors all;
  for (const Tensors& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

IterationScope::IterationScope(const Tensor& iteration, const Dim& count)
    : previous_(current_iteration) {
  current_iteration = previous_.defined() ? previous_ * count + iteration : iteration;
}

IterationScope::IterationScope() : previous_(std::exchange(current_iteration, Tensor())) {}

IterationScope::~IterationScope() { current_iteration = std::move(previous_); }

Tensor IterationScope::current() {
  return current_iteration.defined() ? current_iteration : zeros({}, int64);
}

}  // namespace ingot

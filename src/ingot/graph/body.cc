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

}  // namespace

Tensor parameter(const Type& type) {
  return make(Op::parameter, {}, {.dtype = type.dtype, .dims = type.shape});
}

std::shared_ptr<const Graph> close_body(Tensors parameters, const Tensors& results,
                                        Tensors& captures) {
  std::unordered_set<const Node*> inside;
  std::uint64_t oldest = next_id();
  for (const Tensor& p : parameters) {
    inside.insert(&p.node());
    oldest = std::min(oldest, p.id());
  }
  const auto is_inside = [&](const Tensor& tensor) { return inside.contains(&tensor.node()); };

  ById<Tensor> replacements;
  const auto capture = [&](Tensor tensor) {
    while (!is_inside(tensor) && kind_of(tensor.node()) == Kind::view) {
      tensor = Tensor(tensor.node().operands[0]);
    }
    if (is_inside(tensor) || kind_of(tensor.node()) == Kind::splat) return;
    if (replacements.contains(tensor.id())) return;
    parameters.push_back(replacements[tensor.id()] = parameter(type_of(tensor)));
    captures.push_back(tensor);
  };

  for (const NodePtr& node : topological_order(results, oldest)) {
    if (std::ranges::none_of(node->operands, is_inside)) continue;
    inside.insert(node.get());
    std::ranges::for_each(node->operands, capture);
  }
  std::ranges::for_each(results, capture);
  return std::make_shared<Graph>(
      Graph{std::move(parameters), substitute(results, std::move(replacements))});
}

IterationScope::IterationScope(const Tensor& iteration, const Dim& count)
    : previous_(current_iteration) {
  current_iteration = previous_.defined() ? previous_ * count + iteration : iteration;
}

IterationScope::~IterationScope() { current_iteration = std::move(previous_); }

Tensor IterationScope::current() {
  return current_iteration.defined() ? current_iteration : zeros({}, int64);
}

}  // namespace ingot

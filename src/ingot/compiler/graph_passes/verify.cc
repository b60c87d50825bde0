#include <algorithm>

#include "ingot/compiler/passes.h"
#include "ingot/graph/primitive.h"
#include "ingot/graph/walk.h"

namespace ingot {
namespace {

/// Sizes may be spelled differently where a guard makes them equal.
bool compatible(const Tensor& a, const Tensor& b) {
  return a.dtype() == b.dtype() &&
         std::ranges::equal(a.shape(), b.shape(), [](const Dim& p, const Dim& q) {
           return p == q || !(p - q).is_constant();
         });
}

void verify_leaves(std::string_view pass, const Graph& graph, bool is_body) {
  for (const NodePtr& node : topological_order(graph.results)) {
    const bool declared = node->op == Op::input || node->op == Op::parameter;
    if ((is_body ? kind_of(*node) == Kind::leaf : declared) &&
        std::ranges::none_of(graph.parameters,
                             [&](const Tensor& p) { return p.id() == node->id; })) {
      fail("Internal error after {}: a graph uses a {} that is not its own.", pass,
           to_string(node->op));
    }
    for (const auto& body : node->attributes.bodies) verify_leaves(pass, *body, true);
  }
}

}  // namespace

void verify(std::string_view pass, const Graph& before, const Tensors& after) {
  if (!std::ranges::equal(before.results, after, compatible)) {
    fail("Internal error after {}: the type of a result changed.", pass);
  }
  verify_leaves(pass, {before.parameters, after}, false);
}

}  // namespace ingot

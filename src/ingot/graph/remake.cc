#include "ingot/graph/remake.h"

#include <algorithm>

#include "ingot/graph/walk.h"

namespace ingot {

Graph remake(const Graph& graph, const std::function<Tensors(Draft&)>& replace, bool in_body) {
  ById<Tensor> remade;
  const auto look_up = [&](Tensors tensors) {
    for (Tensor& x : tensors) x = remade.at(x.id());
    return tensors;
  };
  for (const NodePtr& node : ordered_nodes(graph)) {
    const SiteScope scope(node->site);
    Draft draft{node, in_body, look_up(node->operands), node->attributes};
    for (auto& body : draft.attributes.bodies) {
      body = std::make_shared<Graph>(remake(*body, replace, /*in_body=*/true));
    }
    std::uint64_t id = node->id;
    for (const Tensor& result : replace(draft)) remade[id++] = result;
  }
  return {look_up(graph.parameters), look_up(graph.results)};
}

Tensors Draft::finish() const {
  const bool same = attributes == original->attributes &&
                    std::ranges::equal(operands, original->operands, &Tensor::is);
  return results_of(same ? original : make_node(original->op, operands, attributes));
}

}  // namespace ingot

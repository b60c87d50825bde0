#include <unordered_set>

#include "ingot/compiler/passes.h"
#include "ingot/graph/scan.h"
#include "ingot/graph/walk.h"

namespace ingot {
namespace {

/// Which of a scan's operands and results stay.
struct Kept {
  std::vector<bool> operands;
  std::vector<bool> results;
};

Tensors select(const Tensors& tensors, const std::vector<bool>& kept) {
  Tensors selected;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    if (kept[i]) selected.push_back(tensors[i]);
  }
  return selected;
}

/// A carry that anything kept reads must itself be computed, which may need further carries.
Kept needed(const Node& scan, std::vector<bool> results) {
  const Graph& body = *scan.attributes.bodies[0];
  const int carries = scan.attributes.as<ScanLayout>().carries;
  std::vector<bool> operands(scan.operands.size());
  for (bool grew = true; grew;) {
    std::unordered_set<const Node*> read;
    for (const NodePtr& node : topological_order(select(body.results, results)))
      read.insert(node.get());
    grew = false;
    for (int i = 0; i < std::ssize(operands); ++i) {
      operands[i] = read.contains(&body.parameters[i].node()) || (i < carries && results[i]);
      if (i < carries && operands[i] && !results[i]) results[i] = grew = true;
    }
  }
  return {operands, results};
}

Tensors pruned_scan(const Node& scan, const Kept& kept) {
  const auto layout = scan.attributes.as<ScanLayout>();
  const Graph& body = *scan.attributes.bodies[0];
  const auto pruned = std::make_shared<Graph>(
      Graph{select(body.parameters, kept.operands), select(body.results, kept.results)});
  ScanLayout left = layout;
  for (int i = 0; i < layout.carries + layout.sequences; ++i) {
    if (!kept.operands[i]) --(i < layout.carries ? left.carries : left.sequences);
  }
  const NodePtr smaller = make_node(Op::scan, select(scan.operands, kept.operands),
                                    attributes_of(left, {.bodies = {pruned}}));
  Tensors results(kept.results.size());
  for (int i = 0, next = 0; i < std::ssize(results); ++i) {
    if (kept.results[i]) results[i] = Tensor(smaller, next++);
  }
  return results;
}

}  // namespace

Tensors prune(const Tensors& results) {
  std::unordered_set<std::uint64_t> used;
  for (const Tensor& x : results) used.insert(x.id());
  ById<Kept> kept;
  const std::vector<NodePtr> order = topological_order(results);
  for (auto at = order.rbegin(); at != order.rend(); ++at) {
    const Node& node = **at;
    std::vector<bool> wanted;
    for (std::size_t i = 0; i < node.results.size(); ++i)
      wanted.push_back(used.contains(node.id + i));
    if (wanted == std::vector<bool>(wanted.size())) continue;
    const bool is_scan = node.op == Op::scan;
    if (is_scan) kept[node.id] = needed(node, wanted);
    for (const Tensor& x :
         is_scan ? select(node.operands, kept[node.id].operands) : node.operands) {
      used.insert(x.id());
    }
  }
  if (kept.empty()) return results;

  // transform visits nodes in the same order, which tells the original behind each rebuilt one.
  auto original = order.begin();
  return transform(results, [&](const NodePtr& node) {
    const auto found = kept.find((*original++)->id);
    return found == kept.end() ? results_of(node) : pruned_scan(*node, found->second);
  });
}

}  // namespace ingot

#include "ingot/compiler/passes.h"
#include "ingot/graph/body.h"
#include "ingot/graph/key.h"
#include "ingot/graph/scan.h"
#include "ingot/graph/walk.h"

namespace ingot {
namespace {

/// Equal for two scans that go through the same carries.
std::string recurrence_key(const Node& scan) {
  const Graph& body = *scan.attributes.bodies[0];
  Attributes attributes = scan.attributes;
  attributes.bodies = {std::make_shared<Graph>(
      Graph{body.parameters, part(body.results, 0, attributes.as<ScanLayout>().carries)})};
  std::string key;
  append_key(key, attributes);
  for (const Tensor& x : scan.operands) append_key(key, static_cast<std::int64_t>(x.id()));
  return key;
}

struct Family {
  Graph body;
  int members = 0;
  Tensors results;
};

struct Member {
  Family* family;
  std::ptrdiff_t first_output;
};

}  // namespace

Tensors join_loops(const Tensors& results) {
  std::unordered_map<std::string, Family> families;
  ById<Member> members;
  const std::vector<NodePtr> order = topological_order(results);
  for (const NodePtr& node : order) {
    if (node->op != Op::scan) continue;
    const Graph& body = *node->attributes.bodies[0];
    const int carries = node->attributes.as<ScanLayout>().carries;
    Family& family = families[recurrence_key(*node)];
    if (family.members++ == 0) family.body = {body.parameters, part(body.results, 0, carries)};
    members[node->id] = {&family, std::ssize(family.body.results)};
    // What the members compute alike is merged later, with the body's other repeats.
    const Graph outputs{body.parameters, part(body.results, carries, std::ssize(body.results))};
    family.body.results =
        joined({family.body.results, inline_graph(outputs, family.body.parameters)});
  }
  if (families.size() == members.size()) return results;

  // transform visits nodes in the same order, which tells the original behind each rebuilt one.
  auto original = order.begin();
  return transform(results, [&](const NodePtr& node) {
    const auto found = members.find((*original++)->id);
    if (found == members.end() || found->second.family->members == 1) return results_of(node);
    const auto [family, first] = found->second;
    if (family->results.empty()) {
      Attributes attributes = node->attributes;
      attributes.bodies = {std::make_shared<Graph>(family->body)};
      family->results = results_of(make_node(Op::scan, node->operands, attributes));
    }
    const int carries = node->attributes.as<ScanLayout>().carries;
    return joined({part(family->results, 0, carries),
                   part(family->results, first, first + std::ssize(node->results) - carries)});
  });
}

}  // namespace ingot

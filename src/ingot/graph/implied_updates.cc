// The updates ride on a custom gradient, which the compiler removes first. Its arguments are `x`,
// and then each variable with its new value, behind a `stop_gradient`. After the usual two, `ints`
// has the variables' ids, which still tell them apart inside a body.

#include "ingot/graph/implied_updates.h"

#include <algorithm>
#include <map>
#include <set>

#include "ingot/base/format.h"
#include "ingot/graph/custom.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/walk.h"

namespace ingot {
namespace {

std::span<const std::int64_t> implied_ids(const Node& node) {
  if (node.op != Op::custom_gradient) return {};
  return std::span(node.attributes.ints).subspan(2);
}

Tensor carrying(const Tensors& arguments, const Updates& updates, const GradientRule& rule) {
  const Lambda first = [](const Tensors& all) { return all[0]; };
  const Tensor plain = custom_gradient(first, rule).call(arguments)[0];
  Attributes attributes = plain.node().attributes;
  for (const Update& update : updates)
    attributes.ints.push_back(static_cast<std::int64_t>(update.variable.id()));
  return make(Op::custom_gradient, plain.node().operands, std::move(attributes));
}

/// A loop or a branch can change no variable.
void refuse_in_bodies(const Node& node, const std::set<std::uint64_t>& updated) {
  if (node.op != Op::scan && node.op != Op::cond) return;
  const auto refuse = [&](const Node& inner) {
    for (const std::int64_t id : implied_ids(inner)) {
      if (updated.contains(id)) continue;
      throw Error(fmt::format("compile: a layer inside a {} cannot update its state, such as a "
                              "batch norm's running statistics.",
                              to_string(node.op)),
                  "Move the layer out, or turn track_running_stats off.", inner.site);
    }
  };
  for (const auto& body : node.attributes.bodies) for_each_node(body->results, refuse);
}

}  // namespace

Tensor implying(const Tensor& x, const Updates& updates) {
  Tensors arguments = {x};
  for (const auto& [variable, value] : updates)
    arguments.insert(arguments.end(), {variable, stop_gradient(value)});
  const auto pass_on = [](const Tensors& all, const Tensors& /*y*/, const Tensors& g) {
    Tensors gradients = {g[0]};
    gradients.resize(all.size());
    return gradients;
  };
  // The gradient carries them too, since a training step may never need the value.
  return carrying(arguments, updates, [&](Tensors all, const Tensors& y, const Tensors& g) {
    all[0] = g[0];
    return pass_on(all, y, {carrying(all, updates, pass_on)});
  });
}

Updates with_implied_updates(const Tensors& outputs, Updates given) {
  Tensors roots = outputs;
  std::set<std::uint64_t> updated;
  for (const auto& [variable, value] : given) {
    roots.push_back(value);
    updated.insert(variable.id());
  }
  std::map<std::uint64_t, Update> by_age;
  for (const NodePtr& node : topological_order(roots)) {
    refuse_in_bodies(*node, updated);
    const std::span<const std::int64_t> ids = implied_ids(*node);
    const std::span<const Tensor> pairs = std::span(node->operands).last(2 * ids.size());
    for (std::size_t i = 0; i < ids.size(); ++i) {
      const Tensor& value = pairs[2 * i + 1].node().operands[0];
      if (!updated.contains(ids[i])) by_age.try_emplace(value.id(), Variable(pairs[2 * i]), value);
    }
  }

  std::map<std::uint64_t, Update> by_variable;
  for (const auto& [age, update] : by_age) {
    const auto [entry, is_first] = by_variable.try_emplace(update.variable.id(), update);
    Tensor& so_far = entry->second.value;
    if (!is_first) so_far = substitute({update.value}, {{update.variable.id(), so_far}})[0];
  }
  for (const auto& [id, update] : by_variable) given.add(update);
  return given;
}

}  // namespace ingot

// The updates ride on a custom gradient, which the compiler removes first. Its arguments are `x`,
// and then each variable with its new value, behind a `stop_gradient`. After the usual two, `ints`
// has the variables' ids, which still tell them apart inside a body.

#include "ingot/graph/implied_updates.h"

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

/// Finds the implied updates of the variables that have no other.
class Finder {
 public:
  explicit Finder(const Updates& given) {
    for (const Update& update : given) updated_.insert(update.variable.id());
  }

  /// `owner` is the loop or branch whose body has these results, if any.
  void visit(const Tensors& roots, const Node* owner = nullptr) {
    for (const NodePtr& node : topological_order(roots)) {
      if (node->op == Op::scan || node->op == Op::cond) visit_bodies(*node, owner);
      const std::span<const std::int64_t> ids = implied_ids(*node);
      const std::span<const Tensor> pairs = std::span(node->operands).last(2 * ids.size());
      for (std::size_t i = 0; i < ids.size(); ++i) {
        if (updated_.contains(ids[i])) continue;
        // A body can change no variable. It may differentiate a layer outside, as `jacobian` does.
        const Tensor held = outside(pairs[2 * i + 1], owner);
        if (!held.defined()) refuse(*node, *owner);
        const Tensor& value = held.node().operands[0];
        by_age.try_emplace(value.id(), Variable(outside(pairs[2 * i], owner)), value);
      }
    }
  }

  std::map<std::uint64_t, Update> by_age;

 private:
  void visit_bodies(const Node& node, const Node* owner) {
    auto operand = node.operands.begin() + (node.op == Op::cond ? 1 : 0);
    for (const auto& body : node.attributes.bodies) {
      for (const Tensor& parameter : body->parameters)
        outside_[parameter.id()] = outside(*operand++, owner);
      visit(body->results, &node);
    }
  }

  /// What `x` stands for outside all bodies; or an empty tensor, if a body computes it.
  Tensor outside(const Tensor& x, const Node* owner) {
    return owner != nullptr ? outside_[x.id()] : x;
  }

  [[noreturn]] static void refuse(const Node& layer, const Node& owner) {
    throw Error(fmt::format("compile: a layer inside a {} cannot update its state, such as a "
                            "batch norm's running statistics.",
                            to_string(owner.op)),
                "Move the layer out, or turn track_running_stats off.", layer.site);
  }

  std::set<std::uint64_t> updated_;
  ById<Tensor> outside_;
};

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

Tensor value_after(const Update& update, const Tensor& earlier) {
  // The layer's input may come from its earlier uses, which must stay as they are.
  ById<Tensor> replacements = {{update.variable.id(), earlier}};
  const Tensors none;
  topological_order({update.value}, [&](const NodePtr& node) -> const Tensors& {
    if (implied_ids(*node).empty()) return node->operands;
    replacements.emplace(node->id, Tensor(node));
    return none;
  });
  return substitute({update.value}, std::move(replacements))[0];
}

Updates with_implied_updates(const Tensors& outputs, Updates given) {
  Tensors roots = outputs;
  for (const Update& update : given) roots.push_back(update.value);
  Finder finder(given);
  finder.visit(roots);

  std::map<std::uint64_t, Update> by_variable;
  for (const auto& [age, update] : finder.by_age) {
    const auto [entry, is_first] = by_variable.try_emplace(update.variable.id(), update);
    if (!is_first) entry->second.value = value_after(update, entry->second.value);
  }
  for (const auto& [id, update] : by_variable) given.add(update);
  return given;
}

}  // namespace ingot

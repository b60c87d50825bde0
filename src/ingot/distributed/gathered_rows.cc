#include "ingot/distributed/gathered_rows.h"

#include <algorithm>

#include "ingot/graph/leaves.h"
#include "ingot/graph/movement.h"
#include "ingot/graph/primitive.h"
#include "ingot/graph/primitives/collectives.h"

namespace ingot::distributed {
namespace {

/// The number of entries, before and after.
struct Growth {
  Dim from;
  Dim to;

  /// Only the first match counts, since the width of a row may be equal by chance.
  Attributes applied_to(const Node& node) const {
    Attributes attributes = node.attributes;
    if (kind_of(node) != Kind::view && kind_of(node) != Kind::splat) return attributes;
    const auto entries = std::ranges::find(attributes.dims, from);
    if (entries != attributes.dims.end()) *entries = to;
    return attributes;
  }

  /// For a tensor that is the same for all entries.
  Tensor stretch(const Tensor& x) const {
    const Node& node = x.node();
    Tensors operands = node.operands;
    if (kind_of(node) == Kind::elementwise) {
      for (Tensor& operand : operands) operand = stretch(operand);
    }
    return make(node.op, operands, applied_to(node));
  }
};

std::optional<Growth> growth_between(const Tensors& before, const Tensors& after) {
  for (std::size_t i = 0; i < before.size(); ++i) {
    const auto [from, to] = std::ranges::mismatch(before[i].shape(), after[i].shape());
    if (from != before[i].shape().end()) return Growth{*from, *to};
  }
  return {};
}

NodePtr with_longer_operands(const NodePtr& node, Tensors operands) {
  const std::optional<Growth> growth = growth_between(node->operands, operands);
  if (!growth) return with_operands(node, std::move(operands));
  const SiteScope scope(node->site);
  for (std::size_t i = 0; i < operands.size() && kind_of(*node) == Kind::elementwise; ++i) {
    if (operands[i].shape() == node->operands[i].shape())
      operands[i] = growth->stretch(operands[i]);
  }
  return make_node(node->op, std::move(operands), growth->applied_to(*node));
}

}  // namespace

Dim RowExchange::room_for(const Dim& entries) {
  if (entries.is_constant()) return entries;
  const auto place = std::ranges::find(entries_, entries) - entries_.begin();
  if (place == std::ssize(entries_)) {
    const std::string name = fmt::format("__most_rows_{}", place);
    entries_.push_back(entries);
    inputs_.push_back(input(name, {name, 0}));
  }
  return inputs_[place].dim(0);
}

Rows RowExchange::gather(const Rows& own) {
  const Dim room = room_for(own.ids.dim(0));
  const auto gathered = [&](const Tensor& x, std::int64_t blank) {
    Shape shape = x.shape();
    shape[0] = room - shape[0];
    const Tensor filled = shape[0] == 0 ? x : concat({x, full(shape, blank, x.dtype())});
    shape[0] = room * ranks_->size();
    return reshape(prim::collective(Pattern::all_gather, filled, ranks_), shape);
  };
  return {gathered(own.ids, own.count.value()), gathered(own.values, 0), own.count};
}

Tensors RowExchange::arguments(const Tensors& batch) const {
  if (entries_.empty()) return {};
  std::vector<std::int64_t> own(entries_.size());
  try {
    std::vector<std::int64_t> sizes;
    signature_.match(batch, sizes);
    own = evaluate(entries_, signature_.sizes(sizes));
  } catch (const Error&) {
    std::ranges::fill(own, 0);  // the call will refuse this batch too, and tell the other ranks
  }
  std::vector<std::int64_t> most(own.size());
  ranks_->run({Pattern::max, int64, std::ssize(own), reinterpret_cast<const std::byte*>(own.data()),
               reinterpret_cast<std::byte*>(most.data())});
  Tensors values;
  for (const std::int64_t room : most)
    values.push_back(from_memory(allocate(0), {room, 0}, float32));
  return values;
}

Tensors substitute_longer(const Tensors& roots, const ById<Tensor>& replacements) {
  ById<Tensor> remade = replacements;
  const auto look_up = [&](Tensors tensors) {
    for (Tensor& x : tensors) x = remade.at(x.id());
    return tensors;
  };
  for (const NodePtr& node : topological_order(roots)) {
    if (remade.contains(node->id)) continue;
    std::uint64_t id = node->id;
    for (const Tensor& y : results_of(with_longer_operands(node, look_up(node->operands))))
      remade[id++] = y;
  }
  return look_up(roots);
}

}  // namespace ingot::distributed

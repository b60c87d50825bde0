#include "ingot/distributed/exchange.h"

#include <algorithm>
#include <unordered_set>

#include "ingot/base/format.h"
#include "ingot/compiler/passes.h"
#include "ingot/distributed/buckets.h"
#include "ingot/distributed/one_bit.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/marks.h"
#include "ingot/graph/primitive.h"
#include "ingot/graph/primitives/collectives.h"
#include "ingot/optim/whole_batch.h"
#include "ingot/rewrite/rules.h"

namespace ingot::distributed {
namespace {

/// A rank sends its rows to each of the others, but a sum only twice. So a table with no more rows
/// than this for each rank is cheaper to send whole.
constexpr std::int64_t kDenseRowsPerRank = 256;

using Names = std::set<std::string>;

Names names_in(const Shape& shape) {
  Names names;
  for (const Dim& dim : shape) dim.collect_names(names);
  return names;
}

bool mentions_any(const Shape& shape, const Names& names) {
  return std::ranges::any_of(names_in(shape), [&](const auto& x) { return names.contains(x); });
}

/// Which tensors may differ from rank to rank: those that depend on the inputs or on their sizes,
/// other than through a collective.
class Divergence {
 public:
  Divergence(const Tensors& inputs, const Tensors& roots) {
    Names sizes;
    for (const Tensor& x : inputs) sizes.merge(names_in(x.shape()));
    for (const NodePtr& node : topological_order(roots)) {
      if (node->op == Op::collective_wait) continue;
      bool differs = std::ranges::any_of(node->operands, [&](const Tensor& x) { return in(x); });
      const auto look_at = [&](const Node& n) {
        differs |= mentions_any(n.attributes.dims, sizes);
      };
      look_at(*node);
      for (const auto& body : node->attributes.bodies) for_each_node(body->results, look_at);
      if (differs || node->op == Op::input) nodes_.insert(node.get());
    }
  }

  bool in(const Tensor& x) const { return nodes_.contains(&x.node()); }

 private:
  std::unordered_set<const Node*> nodes_;
};

/// The first size of a draw that the node makes, itself or in a body, if that grows with the batch.
std::optional<Dim> rows_drawn(const Node& node, const Dim& batch) {
  std::optional<Dim> rows;
  const auto look_at = [&](const Node& n) {
    const bool draws =
        n.op == Op::random || n.op == Op::attention || n.op == Op::attention_backward;
    if (!draws || n.results[0].shape.empty()) return;
    const Dim& first = n.results[0].shape[0];
    if (first == batch || mentions_any({first}, names_in({batch}))) rows = first;
  };
  look_at(node);
  for (const auto& body : node.attributes.bodies) for_each_node(body->results, look_at);
  return rows;
}

bool is_generator(const Tensor& x) {
  return x.node().op == Op::variable && x.node().attributes.state->advances;
}

bool is_gradient(const Node& node) {
  return mark_of(node) == Mark::gradient || mark_of(node) == Mark::row_values;
}

std::vector<NodePtr> marks_in(const Tensors& roots, Mark mark) {
  std::vector<NodePtr> marks = topological_order(roots);
  std::erase_if(marks, [&](const NodePtr& node) { return mark_of(*node) != mark; });
  return marks;
}

/// The variables that have marked gradients, starting with the one that the loss reads last.
std::vector<Variable> trained_in(const Tensors& roots) {
  std::unordered_set<std::uint64_t> ids;
  std::vector<NodePtr> order = topological_order(roots);
  for (const NodePtr& node : order) {
    if (is_gradient(*node)) ids.insert(parameter_of(*node));
  }
  std::vector<Variable> trained;
  for (auto node = order.rbegin(); node != order.rend(); ++node) {
    if (ids.contains((*node)->id)) trained.emplace_back(Tensor(*node));
  }
  return trained;
}

/// What `value` adds to the counter, if that is a size or a sum over examples; or an empty tensor.
Tensor counted_in(const Tensor& value, const Variable& counter) {
  const Tensors& terms = value.node().operands;
  if (value.node().op != Op::add || !(terms[0].is(counter) || terms[1].is(counter))) return {};
  const Tensor& added = terms[terms[0].is(counter) ? 1 : 0];
  return added.node().op == Op::size || !optim::for_whole_batch(added).is(added) ? added : Tensor();
}

/// Whether the mean of an elementwise node over the ranks is the node of its operands' means.
bool is_linear(const Node& node, const Divergence& differs) {
  const auto varies = [&](int i) { return differs.in(node.operands[i]); };
  switch (node.op) {
    case Op::copy:
    case Op::stop_gradient:
    case Op::cast:
    case Op::negative:
    case Op::add:
    case Op::subtract: return true;
    case Op::multiply:
    case Op::multiply_no_nan: return !varies(0) || !varies(1);
    case Op::divide: return !varies(1);
    case Op::where: return !varies(0);
    default: return false;
  }
}

Tensors operands_of(const std::vector<NodePtr>& marks) {
  Tensors operands;
  for (const NodePtr& mark : marks) operands.push_back(mark->operands[0]);
  return operands;
}

}  // namespace

StepGraph::StepGraph(const Tensors& inputs, const Tensor& loss, const Updates& updates,
                     Tensor share, std::shared_ptr<Communicator> ranks)
    : inputs_(inputs), share_(std::move(share)), ranks_(std::move(ranks)), roots_{loss} {
  for (const auto& [variable, value] : updates) {
    targets_.push_back(variable);
    roots_.push_back(value);
  }
  trained_ = trained_in(roots_);
}

Updates StepGraph::updates() const {
  Updates updates = residual_updates_;
  for (std::size_t i = 0; i < targets_.size(); ++i) updates.add({targets_[i], roots_[i + 1]});
  return updates;
}

Tensor StepGraph::weighted(const Tensor& x) const {
  return multiply_no_nan(astype(share_, x.dtype()), x);
}

void StepGraph::offset_draws(const Tensor& first) {
  const auto batched = std::ranges::find_if(inputs_, [](const Tensor& x) { return x.rank() > 0; });
  if (batched == inputs_.end()) return;
  const Dim batch = batched->dim(0);
  roots_ = transform(roots_, [&](const NodePtr& node) {
    const std::optional<Dim> rows =
        std::ranges::any_of(node->operands, is_generator) ? rows_drawn(*node, batch) : std::nullopt;
    if (!rows) return results_of(node);
    const Tensor offset = asarray<std::int64_t>({0, 0, 1}) * (first * size_value(*rows / batch));
    Tensors operands = node->operands;
    for (Tensor& x : operands) {
      if (is_generator(x)) x = x + offset;
    }
    return results_of(with_operands(node, operands));
  });
}

void StepGraph::scale_sums() {
  const Tensor loss = optim::for_whole_batch(roots_[0]);
  if (!loss.is(roots_[0]) && !targets_.empty() && marks_in(roots_, Mark::batch_ratio).empty()) {
    throw Error(
        "fit: the loss sums over the batch, and its updates do not come from `minimize` of "
        "it, so the ranks cannot take the step of one process.",
        "Use `minimize`, or make the loss a mean over the batch.");
  }
  roots_[0] = loss;
  const Tensor ratio = 1 / where(share_ > 0, share_, 1);
  roots_ = transform(roots_, [&](const NodePtr& node) {
    return mark_of(*node) == Mark::batch_ratio ? Tensors{ratio} : results_of(node);
  });
}

void StepGraph::rest_without_examples() {
  roots_ = transform(roots_, [&](const NodePtr& node) -> Tensors {
    if (!is_gradient(*node)) return results_of(node);
    const Tensor& gradient = node->operands[0];
    return {multiply_no_nan(astype(share_ > 0, gradient.dtype()), gradient)};
  });
}

// Each rank's loss will be weighted by its share. So if its divisor is that share of the whole
// batch's, the weights cancel, also where the loss has other terms.
void StepGraph::share_divisors() {
  roots_ = transform(roots_, [&](const NodePtr& node) -> Tensors {
    if (mark_of(*node) != Mark::divisor) return results_of(node);
    const Tensor& own = node->operands[0];
    const Tensor counted = where(share_ > 0, astype(own, float64), 0);
    const Tensor whole = prim::collective(Pattern::sum, counted, ranks_);
    return {astype(whole * where(share_ > 0, share_, 1), own.dtype())};
  });
}

Rows StepGraph::exchanged(RowExchange& exchange, const Rows& own) const {
  const Tensor values = weighted(where(own.present(), own.values, 0));
  // The merge has the values among its operands, but its ids do not depend on them.
  const Tensor& looked_up = own.ids.node().operands[0];
  if (!Divergence(inputs_, {looked_up}).in(looked_up))
    return own.with(prim::collective(Pattern::sum, values, ranks_));
  return exchange.gather({where(share_ > 0, own.ids, own.count), values, own.count}).merged();
}

Tensors StepGraph::summed(const std::vector<NodePtr>& marks) const {
  Tensors gradients;
  for (const NodePtr& mark : marks) gradients.push_back(weighted(mark->operands[0]));
  return sum_in_buckets(gradients, ranks_);
}

Tensors StepGraph::summed_in_one_bit(const std::vector<NodePtr>& marks) {
  ById<std::string> names;
  for (const Variable& parameter : trained_) names[parameter.id()] = parameter.name();
  Tensors owed;
  for (const NodePtr& mark : marks) {
    const Tensor& gradient = mark->operands[0];
    residuals_.push_back(variable(zeros_like(gradient), names[parameter_of(*mark)]));
    owed.push_back(weighted(gradient) + residuals_.back());
  }
  const RoughSums rough = sum_in_one_bit(owed, ranks_);
  for (std::size_t i = 0; i < marks.size(); ++i)
    residual_updates_.add({residuals_[i], rough.errors[i]});
  return rough.sums;
}

void StepGraph::exchange_gradients(RowExchange& rows, bool one_bit) {
  std::vector<NodePtr> marks = marks_in(roots_, Mark::gradient);
  ById<std::size_t> turns;
  for (std::size_t i = 0; i < trained_.size(); ++i) turns[trained_[i].id()] = i;
  std::ranges::stable_sort(marks, {}, [&](const NodePtr& x) { return turns[parameter_of(*x)]; });

  const Tensors carried = rewrite(operands_of(marks), RewriteSet(row_rewrites(), {}));
  std::vector<NodePtr> dense;
  std::vector<std::pair<NodePtr, Rows>> sparse;
  for (std::size_t i = 0; i < marks.size(); ++i) {
    const std::optional<Rows> own = Rows::of(carried[i]);
    if (own && own->count.value() > kDenseRowsPerRank * ranks_->size()) {
      sparse.emplace_back(marks[i], *own);
    } else {
      dense.push_back(marks[i]);
    }
  }
  for (const NodePtr& mark : marks_in(roots_, Mark::lookups)) {
    if (const std::optional<Rows> own = Rows::of(mark->operands[0]))
      sparse.emplace_back(mark, *own);
  }

  ById<Tensor> replacements;
  const Tensors sums = one_bit ? summed_in_one_bit(dense) : summed(dense);
  for (std::size_t i = 0; i < dense.size(); ++i) replacements[dense[i]->id] = sums[i];
  // Tables take their turns last, as they stand first in most models.
  for (const auto& [mark, own] : sparse)
    replacements[mark->id] = exchanged(rows, own.merged()).dense();
  replacements.merge(exchanged_entries(rows));
  roots_ = substitute_longer(roots_, replacements);
}

ById<Tensor> StepGraph::exchanged_entries(RowExchange& rows) const {
  ById<NodePtr> ids;
  ById<NodePtr> values;
  for (const NodePtr& mark : marks_in(roots_, Mark::row_ids)) ids[parameter_of(*mark)] = mark;
  for (const NodePtr& mark : marks_in(roots_, Mark::row_values)) values[parameter_of(*mark)] = mark;
  ById<Tensor> replacements;
  for (const Variable& table : trained_) {
    if (!values.contains(table.id())) continue;
    const Node& own_ids = *ids.at(table.id());
    const Node& own_values = *values.at(table.id());
    const Rows all = exchanged(rows, {own_ids.operands[0], own_values.operands[0], table.dim(0)});
    replacements[own_ids.id] = all.ids;
    replacements[own_values.id] = all.values;
  }
  return replacements;
}

// An optimizer's memory is a target that the loss does not read, and that differs between ranks.
// Nothing but the rule reads it, so this finds the rule without knowing where the gradient ends.
void StepGraph::check_averageable() const {
  const Divergence differs(inputs_, roots_);
  std::unordered_set<std::uint64_t> in_loss;
  for (const NodePtr& node : topological_order({loss()})) in_loss.insert(node->id);
  std::unordered_set<std::uint64_t> from_memory;
  Tensors by_hand;
  for (std::size_t i = 0; i < targets_.size(); ++i) {
    if (!differs.in(roots_[i + 1]) || !is_floating(targets_[i].dtype())) continue;
    const auto is_target = [&](const Variable& x) { return x.is(targets_[i]); };
    if (!in_loss.contains(targets_[i].id())) {
      from_memory.insert(targets_[i].id());
    } else if (std::ranges::none_of(trained_, is_target)) {
      by_hand.push_back(roots_[i + 1]);
    }
  }
  const auto remembers = [&](const Tensor& x) { return from_memory.contains(x.node().id); };
  for (const NodePtr& node : topological_order(by_hand)) {
    if (std::ranges::none_of(node->operands, remembers)) continue;
    from_memory.insert(node->id);
    if (kind_of(*node) != Kind::elementwise || !differs.in(Tensor(node)) ||
        is_linear(*node, differs))
      continue;
    throw Error(fmt::format("fit: a hand-written update is not linear in its gradient, at its {}, "
                            "so the ranks cannot take the step of one process.",
                            to_string(node->op)),
                "Use an optimizer's `minimize` or `descend`, which add up the gradients first.",
                node->site);
  }
}

// It is the change that is averaged, so that what no rank has changed keeps its bits.
void StepGraph::average_the_rest() {
  check_averageable();
  const Divergence differs(inputs_, roots_);
  const auto widened = [](const Tensor& x) { return astype(x, working_type(x.dtype())); };
  Tensors changes = {weighted(widened(roots_[0]))};
  std::vector<std::size_t> averaged;
  for (std::size_t i = 0; i < targets_.size(); ++i) {
    Tensor& value = roots_[i + 1];
    if (!differs.in(value)) continue;
    if (is_floating(value.dtype())) {
      changes.push_back(weighted(widened(value) - widened(targets_[i])));
      averaged.push_back(i);
    } else if (const Tensor added = counted_in(value, targets_[i]); added.defined()) {
      value = targets_[i] + prim::collective(Pattern::sum, where(share_ > 0, added, 0), ranks_);
    } else {
      value = prim::collective(Pattern::broadcast, value, ranks_);
    }
  }
  const Tensors means = sum_in_buckets(changes, ranks_);
  roots_[0] = means[0];
  for (std::size_t k = 0; k < averaged.size(); ++k) {
    const Variable& target = targets_[averaged[k]];
    roots_[averaged[k] + 1] = astype(widened(target) + means[k + 1], target.dtype());
  }
}

}  // namespace ingot::distributed

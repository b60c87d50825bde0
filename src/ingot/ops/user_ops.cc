#include "ingot/ops/user_ops.h"

#include <algorithm>
#include <utility>

#include "ingot/graph/body.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/primitive.h"
#include "ingot/graph/primitives/prim.h"
#include "ingot/graph/scan.h"
#include "ingot/graph/walk.h"
#include "ingot/ops/manipulation.h"

namespace ingot {
namespace {

/// A user's lambda, as a graph of scalars.
class ScalarGraph {
 public:
  ScalarGraph(std::string_view function, const Lambda& lambda, const Tensors& like)
      : function_(function) {
    for (const Tensor& x : like) parameters_.push_back(parameter({x.dtype(), {}}));
    results_ = lambda.call(parameters_);
    for (const Tensor& y : results_) {
      if (y.rank() != 0)
        fail("{}: the lambda must return scalars, but returns {}.", function, y.shape());
    }
  }

  const Tensors& results() const { return results_; }

  /// The same graph on tensors of one shape.
  Tensors apply(const Tensors& arguments) const {
    ById<Tensor> lifted;
    for (std::size_t i = 0; i < arguments.size(); ++i) lifted[parameters_[i].id()] = arguments[i];
    const auto is_lifted = [&](const Tensor& x) { return lifted.contains(x.id()); };
    const auto lift = [&](Tensors tensors) {
      for (Tensor& x : tensors)
        x = is_lifted(x) ? lifted[x.id()] : broadcast_to(x, arguments[0].shape());
      return tensors;
    };
    for (const NodePtr& node : topological_order(results_, parameters_[0].id())) {
      if (node->op == Op::random) {
        throw Error(fmt::format("{}: a draw inside the lambda would be the same for every element.",
                                function_),
                    "Draw outside, and pass the draws as an argument.", node->site);
      }
      if (std::ranges::none_of(node->operands, is_lifted)) continue;
      if (kind_of(*node) != Kind::elementwise) {
        throw Error(fmt::format("{}: the lambda uses {}, which is not elementwise.", function_,
                                to_string(node->op)),
                    "", node->site);
      }
      lifted[node->id] = Tensor(with_operands(node, lift(node->operands)));
    }
    return lift(results_);
  }

  /// For the graph of a `combine`: the op that alone combines value `index` of the two states, if
  /// the reduction core has it.
  std::optional<Op> plain_op(std::size_t index) const {
    const Node& node = results_[index].node();
    const Tensors pair = {parameters_[index], parameters_[results_.size() + index]};
    const bool known = node.op == Op::add || node.op == Op::multiply || node.op == Op::maximum ||
                       node.op == Op::minimum;
    if (!known || !std::ranges::is_permutation(node.operands, pair, &Tensor::is))
      return std::nullopt;
    return node.op;
  }

 private:
  std::string_view function_;
  Tensors parameters_;
  Tensors results_;
};

Tensors map_elements(std::string_view function, const Lambda& lambda, Tensors arguments) {
  if (arguments.empty()) fail("{}: expected at least one tensor.", function);
  Shape shape;
  for (const Tensor& x : arguments) shape = broadcast_shapes(function, shape, x.shape());
  for (Tensor& x : arguments) x = broadcast_to(x, shape);
  return ScalarGraph(function, lambda, arguments).apply(arguments);
}

/// Reduces with the built-in core, into which the map then fuses; or gives nothing, if a value
/// needs more than one built-in op. The core has no maximum of nothing.
Tensors reduce_in_core(const ScalarGraph& combine, const std::vector<Scalar>& identity,
                       Tensors state, const Axes& axes) {
  const bool never_empty = std::ranges::all_of(
      axes, [&](std::int64_t axis) { return (state[0].shape()[axis] - 1).never_negative(); });
  for (std::size_t i = 0; i < state.size(); ++i) {
    const std::optional<Op> op = combine.plain_op(i);
    if (!op || (!never_empty && *op != Op::add && *op != Op::multiply)) return {};
    state[i] = prim::reduce(*op, state[i], axes);
    // As in the tree, the identity of a maximum or a minimum bounds the result.
    if (*op == Op::maximum || *op == Op::minimum)
      state[i] = make(*op, {state[i], full_like(state[i], identity[i])});
  }
  return state;
}

/// Combines each run of `length` rows of [rows, outputs] matrices into one row, all runs at once.
Tensors combine_runs(const ScalarGraph& combine, const std::vector<Scalar>& identity,
                     const Tensors& state, const Dim& runs, const Dim& length) {
  const Dim outputs = state[0].dim(1);
  Tensors init;
  Tensors rows;
  for (std::size_t i = 0; i < state.size(); ++i) {
    const Tensor& x = state[i];
    const Dim missing = runs * length - x.dim(0);
    const Tensor padded =
        missing == 0 ? x : concat({x, full({missing, outputs}, identity[i], x.dtype())});
    rows.push_back(permute_dims(reshape(padded, {runs, length, outputs}), {1, 0, 2}));
    init.push_back(full({runs, outputs}, identity[i], x.dtype()));
  }
  const auto step = [&](const Tensors& total, const Tensors& row) {
    return std::pair(combine.apply(joined({total, row})), Tensors());
  };
  return scan(step, init, rows).first;
}

/// Reduces in order, as a tree of short loops. That keeps long sums accurate, fills the vector
/// units even for one output, and gives the gradient for free.
Tensors reduce_as_tree(const ScalarGraph& combine, const std::vector<Scalar>& identity,
                       Tensors state, const Axes& axes) {
  constexpr int kLevels = 3;
  constexpr int kRun = 32;
  Shape kept = state[0].shape();
  Dim rows = 1;
  for (const std::int64_t axis : axes) rows = rows * std::exchange(kept[axis], 1);
  Axes order = axes;
  for (int axis = 0; axis < std::ssize(kept); ++axis) {
    if (!std::ranges::binary_search(axes, axis)) order.push_back(axis);
  }
  for (Tensor& x : state) x = reshape(permute_dims(x, order), {rows, product(kept)});

  for (int level = 0; level < kLevels && !(kRun - rows).never_negative(); ++level) {
    const Dim runs = (rows + (kRun - 1)) / kRun;
    state = combine_runs(combine, identity, state, runs, min(rows, kRun));
    rows = runs;
  }
  state = combine_runs(combine, identity, state, 1, rows);
  for (Tensor& x : state) x = reshape(x, kept);
  return state;
}

}  // namespace

Lambda elementwise(Lambda function) {
  return [function = std::move(function)](const Tensors& x) {
    return map_elements("elementwise", function, x);
  };
}

Reducer reduce(Lambda map, Lambda combine, std::vector<Scalar> identity, Lambda finish) {
  return {std::move(map), std::move(combine), std::move(identity), std::move(finish)};
}

Tensors Reducer::call(const Tensors& arguments, const Over& axes, ReduceOptions options,
                      const Site& site) const {
  const SiteScope scope(site);
  const Tensors state = map_elements("reduce", map, arguments);
  if (state.empty() || state.size() != identity.size()) {
    fail("reduce: map gives {} values, but the identity has {}.", state.size(), identity.size());
  }
  const ScalarGraph combining("reduce", combine, joined({state, state}));
  const auto dtypes = [](const Tensors& values) {
    return join(values, ", ", [](const Tensor& x) { return to_string(x.dtype()); });
  };
  if (dtypes(combining.results()) != dtypes(state)) {
    fail("reduce: map gives ({}), but combine gives ({}).", dtypes(state),
         dtypes(combining.results()));
  }

  const Axes resolved = axes.resolve("reduce", state[0].rank());
  Tensors totals = reduce_in_core(combining, identity, state, resolved);
  if (totals.empty()) totals = reduce_as_tree(combining, identity, state, resolved);
  for (Tensor& total : totals) total = options.keepdims ? total : squeeze(total, resolved);
  return finish.defined() ? map_elements("reduce", finish, totals) : totals;
}

Tensor Reducer::operator()(const Operand& x, const Over& axes, ReduceOptions options) const {
  return Lambda([&](const Tensors& arguments) { return call(arguments, axes, options); })(x);
}

}  // namespace ingot

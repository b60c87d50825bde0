// custom_gradient: passes on its first `ints[0]` operands, the function's results. The next
// `ints[1]` are the function's arguments, and the rest the captures of the body, which is the rule.

#include "ingot/graph/custom.h"

#include <algorithm>
#include <unordered_set>

#include "ingot/graph/body.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/origin.h"
#include "ingot/graph/primitive.h"
#include "ingot/graph/primitives/prim.h"
#include "ingot/graph/walk.h"

namespace ingot {
namespace {

void infer_custom(Inference& in) {
  for (const Tensor& y : part(in.operands, 0, in.attributes.ints[0]))
    in.result(y.dtype(), y.shape());
}

Tensors custom_rule(const Backward& b) {
  const std::int64_t results = b.attributes.ints[0];
  const std::int64_t captures = results + b.attributes.ints[1];
  const Tensors arguments =
      joined({part(b.operands, results, captures), b.results, with_zeros(b.seeds, b.results),
              part(b.operands, captures, std::ssize(b.operands))});
  const Graph rule = as_backward(*b.attributes.bodies[0], Op::custom_gradient);
  // The seeds also go on into the function, where they reach all but its arguments.
  return joined({b.seeds, inline_graph(rule, arguments)});
}

Tensors checked_gradients(Tensors gradients, const Tensors& x) {
  if (gradients.size() != x.size()) {
    fail("custom_gradient: the function has {} arguments, but the rule gives {} gradients.",
         x.size(), gradients.size());
  }
  gradients = with_zeros(std::move(gradients), x);
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (gradients[i].shape() != x[i].shape()) {
      fail("custom_gradient: argument {} is {}, but its gradient is {}.", i, x[i].shape(),
           gradients[i].shape());
    }
    gradients[i] = astype(gradients[i], x[i].dtype());
  }
  return gradients;
}

/// The tensors whose gradients would reach some others.
class Dependents {
 public:
  explicit Dependents(const Tensors& sources) {
    for (const Tensor& x : sources) ids_.insert(x.id());
  }

  bool has(const Tensor& x) const { return ids_.contains(x.id()); }

  /// Takes in the node's results if it has one of its operands, and returns whether it did.
  bool extend(const NodePtr& node) {
    const auto is_dependent = [&](const Tensor& x) { return has(x); };
    if (node->op == Op::stop_gradient || std::ranges::none_of(node->operands, is_dependent))
      return false;
    for (const Tensor& result : results_of(node)) ids_.insert(result.id());
    return true;
  }

 private:
  std::unordered_set<std::uint64_t> ids_;
};

bool is_zero_splat(const Tensor& x) {
  const Node& node = x.node();
  if (kind_of(node) == Kind::view || node.op == Op::cast) return is_zero_splat(node.operands[0]);
  return node.op == Op::constant && node.attributes.value.real() == 0;
}

/// Whether `x` may be a term of a sum that is zero where the seeds are.
bool is_seeded_term(const Tensor& x, const Dependents& seeded) {
  return seeded.has(x) || is_zero_splat(x);
}

/// Goes by the elementwise ops and the reductions, and trusts the rest.
Linearity linearity_in_seeds(const Node& node, const Dependents& seeded) {
  const Tensors& x = node.operands;
  const auto is_term = [&](int index) { return is_seeded_term(x[index], seeded); };
  const auto linear_if = [](bool is) { return is ? Linearity::linear : Linearity::nonlinear; };
  switch (node.op) {
    case Op::copy:
    case Op::negative: return Linearity::linear;
    case Op::add:
    case Op::subtract: return is_term(0) && is_term(1) ? Linearity::linear : Linearity::offset;
    case Op::where:
      if (seeded.has(x[0])) return Linearity::nonlinear;
      return is_term(1) && is_term(2) ? Linearity::linear : Linearity::offset;
    case Op::cast: return linear_if(is_floating(node.attributes.dtype));
    case Op::multiply:
    case Op::multiply_no_nan:
    case Op::matmul: return linear_if(!seeded.has(x[0]) || !seeded.has(x[1]));
    case Op::divide: return linear_if(!seeded.has(x[1]));
    case Op::reduce: return linear_if(prim::combiner(node.attributes) == Op::add);
    default: return linear_if(kind_of(node) != Kind::elementwise);
  }
}

}  // namespace

Linearity linearity_of_rule(const Node& custom) {
  const Graph& rule = *custom.attributes.bodies[0];
  const std::int64_t first_seed = custom.attributes.ints[0] + custom.attributes.ints[1];
  Dependents seeded(part(rule.parameters, first_seed, first_seed + custom.attributes.ints[0]));
  Linearity worst = Linearity::linear;
  for (const NodePtr& node : topological_order(rule.results)) {
    if (seeded.extend(node)) worst = std::max(worst, linearity_in_seeds(*node, seeded));
  }
  const auto is_term = [&](const Tensor& x) { return is_seeded_term(x, seeded); };
  return std::ranges::all_of(rule.results, is_term) ? worst : Linearity::offset;
}

void require_linear_rules(const Tensors& outputs, const Tensors& wrt) {
  const auto check = [](const Node& node) {
    if (node.op != Op::custom_gradient || linearity_of_rule(node) == Linearity::linear) return;
    throw Error("jvp: this custom gradient is not linear in the result's gradient, as jvp needs.",
                "Use the plain function here.", node.site);
  };
  Dependents moving(wrt);
  for (const NodePtr& node : topological_order(outputs)) {
    if (!moving.extend(node)) continue;
    check(*node);
    for (const auto& body : node->attributes.bodies) for_each_node(body->results, check);
  }
}

constexpr Primitives kCustomPrimitives = {
    {Op::custom_gradient, "custom_gradient", Kind::whole, infer_custom, custom_rule},
};

Lambda custom_gradient(Lambda function, GradientRule rule) {
  return [function = std::move(function), rule = std::move(rule)](const Tensors& x) {
    Tensors held;
    for (const Tensor& argument : x) held.push_back(stop_gradient(argument));
    const Tensors y = function.call(held);
    const Tensors arguments = parameters_like(x);
    const Tensors results = parameters_like(y);
    const Tensors seeds = parameters_like(y);
    Tensors operands = joined({y, x});
    const auto body = close_body(joined({arguments, results, seeds}),
                                 checked_gradients(rule(arguments, results, seeds), x), operands);
    return results_of(make_node(Op::custom_gradient, operands,
                                {.ints = {std::ssize(y), std::ssize(x)}, .bodies = {body}}));
  };
}

}  // namespace ingot

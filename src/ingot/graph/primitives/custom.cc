// cond: two bodies. The operands are the condition, the first body's captures, and the second's.
//
// custom_gradient: passes on its first `ints[0]` operands, the function's results. The next
// `ints[1]` are the function's arguments, and the rest the captures of the body, which is the rule.

#include "ingot/graph/custom.h"

#include "ingot/graph/body.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/movement.h"
#include "ingot/graph/origin.h"
#include "ingot/graph/primitive.h"
#include "ingot/graph/walk.h"

namespace ingot {
namespace {

/// `gradients`, with zeros like `tensors` in place of the empty ones.
Tensors with_zeros(Tensors gradients, const Tensors& tensors) {
  gradients.resize(tensors.size());
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    if (!gradients[i].defined()) gradients[i] = zeros_like(tensors[i]);
  }
  return gradients;
}

void infer_cond(Inference& in) {
  const Tensors& first = in.attributes.bodies[0]->results;
  const Tensors& second = in.attributes.bodies[1]->results;
  if (first.empty() || first.size() != second.size()) {
    in.reject(fmt::format("the branches return {} and {} tensors.", first.size(), second.size()));
  }
  for (std::size_t i = 0; i < first.size(); ++i) {
    const auto cause = [&] {
      return fmt::format("result {} is {} in one branch and {} in the other.", i,
                         to_string(type_of(first[i])), to_string(type_of(second[i])));
    };
    if (first[i].dtype() != second[i].dtype()) in.reject(cause());
    in.require_equal(first[i].shape(), second[i].shape(), cause);
    in.result(first[i].dtype(), first[i].shape());
  }
}

/// Another cond, whose branches repeat the forward ones and differentiate them.
Tensors cond_gradient(const Backward& b) {
  const auto count = std::ssize(b.operands);
  const auto wanted_of = [&](const Tensors& all) {
    Tensors wanted;
    for (int i = 0; i < count; ++i) {
      if (b.wanted[i]) wanted.push_back(all[i]);
    }
    return wanted;
  };
  const auto branch = [&](const Graph& body, std::ptrdiff_t begin) {
    const std::ptrdiff_t end = begin + std::ssize(body.parameters);
    const Tensors seeds = parameters_like(b.results);
    const Tensors own =
        with_zeros(b.pullback(body.results, seeds, body.parameters), body.parameters);
    const Tensors inlined =
        inline_graph({joined({body.parameters, seeds}), own},
                     joined({part(b.operands, begin, end), with_zeros(b.seeds, b.results)}));
    return wanted_of(with_zeros(joined({Tensors(begin), inlined}), b.operands));
  };
  const Graph& first = *b.attributes.bodies[0];
  const Tensors found = cond(
      b.x(0), [&] { return branch(first, 1); },
      [&] { return branch(*b.attributes.bodies[1], 1 + std::ssize(first.parameters)); });
  Tensors gradients(count);
  for (int i = 0, next = 0; i < count; ++i) {
    if (b.wanted[i]) gradients[i] = found[next++];
  }
  return gradients;
}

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

constexpr Primitive kCustomTable[] = {
    {Op::cond, "cond", Kind::whole, infer_cond, cond_gradient},
    {Op::custom_gradient, "custom_gradient", Kind::whole, infer_custom, custom_rule},
};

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

}  // namespace

std::span<const Primitive> custom_primitives() { return kCustomTable; }

Tensors cond(const Operand& condition, const std::function<Tensors()>& if_true,
             const std::function<Tensors()>& if_false) {
  if (condition.size() != 1) {
    throw Error(fmt::format("cond: the condition must be one value, but is {}.", condition.shape()),
                "To choose element by element, use where().");
  }
  Tensors operands = {reshape(astype(condition, bool_), {})};
  const auto first = close_branch(if_true, operands);
  const auto second = close_branch(if_false, operands);
  return results_of(make_node(Op::cond, operands, {.bodies = {first, second}}));
}

Tensor cond(const Operand& condition, const std::function<Tensor()>& if_true,
            const std::function<Tensor()>& if_false) {
  return cond(
      condition, [&] { return Tensors{if_true()}; }, [&] { return Tensors{if_false()}; })[0];
}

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

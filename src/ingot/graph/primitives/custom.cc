// custom_gradient: passes on its first `ints[0]` operands, the function's results. The next
// `ints[1]` are the function's arguments, and the rest the captures of the body, which is the rule.

#include "ingot/graph/custom.h"

#include "ingot/graph/body.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/origin.h"
#include "ingot/graph/primitive.h"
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

constexpr Primitive kCustomTable[] = {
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

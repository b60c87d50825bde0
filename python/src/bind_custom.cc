// Branches, loops and the user's own ops. These take and give lists; ingot/_custom.py and
// ingot/_scan.py put Python's calling conventions over them.

#include "bind.h"
#include "ingot/graph/cond.h"
#include "ingot/graph/custom.h"
#include "ingot/graph/scan.h"
#include "ingot/ops/user_ops.h"

namespace ingot::python {
namespace {

/// The lambda borrows `function`, and must not outlive the call that it was passed to.
Lambda lambda_of(const nb::callable& function) {
  return [&](const Tensors& x) { return nb::cast<Tensors>(function(x)); };
}

Tensors flat_cond(const Operand& condition, const nb::callable& if_true,
                  const nb::callable& if_false) {
  return cond(
      condition, [&] { return nb::cast<Tensors>(if_true()); },
      [&] { return nb::cast<Tensors>(if_false()); });
}

std::pair<Tensors, Tensors> flat_scan(const nb::callable& step, const Tensors& init,
                                      const Tensors& xs, std::optional<Dim> length, bool reverse,
                                      const std::optional<Tensor>& lengths, bool recompute) {
  const ScanSteps steps = [&](const Tensors& carry, const Tensors& rows) {
    return nb::cast<std::pair<Tensors, Tensors>>(step(carry, rows));
  };
  return scan(steps, init, xs, {reverse, std::move(length), lengths.value_or(Tensor()), recompute});
}

Tensors flat_custom_gradient(const nb::callable& function, const nb::callable& rule,
                             const Tensors& arguments) {
  const GradientRule flat_rule = [&](const Tensors& x, const Tensors& y, const Tensors& g) {
    Tensors gradients;
    for (const nb::handle gradient : rule(x, y, g))
      gradients.push_back(gradient.is_none() ? Tensor() : to_tensor(gradient));
    return gradients;
  };
  return custom_gradient(lambda_of(function), flat_rule).call(arguments, Site());
}

Tensors flat_elementwise(const nb::callable& function, const Tensors& arguments) {
  return elementwise(lambda_of(function)).call(arguments, Site());
}

Tensors flat_reduce(const nb::callable& map, const nb::callable& combine,
                    const std::vector<Scalar>& identity, const nb::callable& finish,
                    const Tensors& arguments, const Over& axes, ReduceOptions options) {
  return reduce(lambda_of(map), lambda_of(combine), identity, lambda_of(finish))
      .call(arguments, axes, options, Site());
}

void bind_custom(nb::module_& m) {
  def(m, "flat_cond", flat_cond, "`cond` with lists.", "condition"_a, "if_true"_a, "if_false"_a);
  def(m, "flat_scan", flat_scan, "`scan` with flat lists for the carry, the rows and the outputs.",
      "step"_a, "init"_a, "xs"_a, "length"_a = nb::none(), "reverse"_a = false,
      "lengths"_a = nb::none(), "recompute"_a = false);
  def(m, "flat_custom_gradient", flat_custom_gradient, "`custom_gradient` with lists.",
      "function"_a, "rule"_a, "arguments"_a);
  def(m, "flat_elementwise", flat_elementwise, "`elementwise` with lists.", "function"_a,
      "arguments"_a);
  def(m, "flat_reduce", flat_reduce, "`reduce` with lists.", "map"_a, "combine"_a, "identity"_a,
      "finish"_a, "arguments"_a, "axis"_a = nb::none(), "keepdims"_a = false);
}

const Bindings kCustomBindings(bind_custom);

}  // namespace
}  // namespace ingot::python

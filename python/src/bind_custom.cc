// Branches, the user's own ops, and derivatives beyond the gradient. The `flat_` functions take
// and give lists; ingot/_custom.py puts Python's calling conventions over them.

#include "bind.h"
#include "ingot/autodiff/derivatives.h"
#include "ingot/base/format.h"
#include "ingot/graph/cond.h"
#include "ingot/graph/custom.h"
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

/// A list would otherwise be stacked into a new tensor, which nothing was built from.
Tensor one_tensor(std::string_view function, nb::handle x) {
  if (is_list(x)) fail("{}: expected one tensor to differentiate against, got a list.", function);
  return to_tensor(x);
}

void bind_custom(nb::module_& m) {
  def(m, "flat_cond", flat_cond, "`cond` with lists.", "condition"_a, "if_true"_a, "if_false"_a);
  def(m, "flat_custom_gradient", flat_custom_gradient, "`custom_gradient` with lists.",
      "function"_a, "rule"_a, "arguments"_a);
  def(m, "flat_elementwise", flat_elementwise, "`elementwise` with lists.", "function"_a,
      "arguments"_a);
  def(m, "flat_reduce", flat_reduce, "`reduce` with lists.", "map"_a, "combine"_a, "identity"_a,
      "finish"_a, "arguments"_a, "axis"_a = nb::none(), "keepdims"_a = false);

  def(
      m, "jvp",
      [](const Tensors& outputs, const Tensors& wrt, const Tensors& tangents, bool allow_unused) {
        return jvp(outputs, wrt, tangents, {allow_unused}, Site());
      },
      "How each of `outputs` changes as the tensors in `wrt` move along `tangents`.", "outputs"_a,
      "wrt"_a, "tangents"_a, nb::kw_only(), "allow_unused"_a = false);
  def(
      m, "jacobian",
      [](const Operand& y, nb::handle x, bool allow_unused) {
        return jacobian(y, one_tensor("jacobian", x), {allow_unused});
      },
      "The derivative of each element of `y` against each of `x`, with y's axes and then x's.",
      "y"_a, "x"_a, nb::kw_only(), "allow_unused"_a = false);
  def(
      m, "hessian",
      [](const Operand& cost, nb::handle x) { return hessian(cost, one_tensor("hessian", x)); },
      "The second derivatives of a scalar `cost`, with x's axes twice.", "cost"_a, "x"_a);
  def(
      m, "hvp",
      [](const Operand& cost, const Tensors& wrt, const Tensors& vectors) {
        return hvp(cost, wrt, vectors);
      },
      "The Hessian of `cost` times `vectors`, one for each of `wrt`, without forming the Hessian.",
      "cost"_a, "wrt"_a, "vectors"_a);
}

const Bindings kCustomBindings(bind_custom);

}  // namespace
}  // namespace ingot::python

// Operators, elementwise functions and activations.

#include "bind.h"
#include "ingot/graph/elementwise.h"
#include "ingot/ops/activations.h"
#include "ingot/ops/products.h"

namespace ingot::python {
namespace {

void bind_operators() {
  def_operator("add", operator+);
  def_operator("sub", operator-);
  def_operator("mul", operator*);
  def_operator("truediv", operator/);
  def_operator("pow", pow);
  def_operator("matmul", matmul);

  // Python reflects a comparison by itself.
  const std::pair<const char*, Binary> comparisons[] = {
      {"__eq__", operator== },
       {"__ne__", operator!= },
        {"__lt__", operator<},
         {"__le__", operator<= }, {"__gt__", operator> }, {"__ge__", operator>= } };
  for (const auto& [name, compare] : comparisons) {
    def(tensor_class(), name, compare, "", nb::is_operator());
  }
  const std::pair<const char*, Unary> signs[] = {
      {"__neg__", operator- },
       {"__pos__", [](const Operand& x) -> Tensor { return x; }},
       {"__abs__", abs}};
  for (const auto& [name, apply] : signs) def(tensor_class(), name, apply, "");
}

void bind_elementwise(nb::module_& m) {
  bind_operators();

  const char* const converts = "`x` converted. Floats truncate toward zero, and integers wrap.";
  def(m, "astype", astype, converts, "x"_a, "dtype"_a);
  def(tensor_class(), "astype", astype, converts, "dtype"_a);
  def(m, "result_type", static_cast<DType (*)(const Operand&, const Operand&)>(result_type),
      "The dtype in which two operands meet.", "x1"_a, "x2"_a);
  def(m, "where", where,
      "`x1` where `condition` holds, else `x2`. The side not taken adds zero to any gradient.",
      "condition"_a, "x1"_a, "x2"_a);
  def_unary(m, "stop_gradient", stop_gradient, "`x`, treated as a constant by `grad`.");

  def_binary(m, "logical_and", logical_and, "True where both are nonzero.");
  def_binary(m, "logical_or", logical_or, "True where either is nonzero.");
  def_unary(m, "logical_not", logical_not, "True where `x` is zero.");
  def_binary(m, "maximum", maximum, "The greater, or NaN if either is. A tie shares the gradient.");
  def_binary(m, "minimum", minimum, "The lesser, or NaN if either is. A tie shares the gradient.");
  def_binary(m, "pow", pow, "`x1` to the power `x2`.");
  def_binary(m, "logaddexp", logaddexp, "log(exp(x1) + exp(x2)), without overflow.");

  def_unary(m, "abs", abs, "The absolute value.");
  def_unary(m, "sign", sign, "-1, 0 or 1.");
  def_unary(m, "floor", floor, "The greatest integer that is not above `x`.");
  def_unary(m, "ceil", ceil, "The least integer that is not below `x`.");
  def_unary(m, "round", round, "The nearest integer, and of two the even one.");
  def_unary(m, "square", square, "x * x.");
  def_unary(m, "sqrt", sqrt, "The square root.");
  def_unary(m, "exp", exp, "e to the power `x`.");
  def_unary(m, "expm1", expm1, "exp(x) - 1, accurate near 0.");
  def_unary(m, "log", log, "The natural logarithm.");
  def_unary(m, "log1p", log1p, "log(1 + x), accurate near 0.");
  def_unary(m, "erf", erf, "The error function.");
  def_unary(m, "erfc", erfc, "1 - erf(x), accurate for large x.");
  def_unary(m, "sin", sin, "The sine of `x` radians.");
  def_unary(m, "cos", cos, "The cosine of `x` radians.");
  def_unary(m, "tanh", tanh, "The hyperbolic tangent.");

  def_unary(m, "relu", relu, "maximum(x, 0), with gradient 0 at 0.");
  def_unary(m, "sigmoid", sigmoid, "1 / (1 + exp(-x)).");
  def_unary(m, "log_sigmoid", log_sigmoid, "log(sigmoid(x)).");
  def_unary(m, "softplus", softplus, "log(1 + exp(x)).");
  def_unary(m, "swish", swish, "x * sigmoid(x), also known as SiLU.");
  def_unary(m, "gelu", gelu, "x times the standard normal distribution function at x.");
  def(m, "leaky_relu", leaky_relu, "x where it is positive, else slope * x.", "x"_a,
      "slope"_a = 0.01);
}

const Bindings kElementwiseBindings(bind_elementwise);

}  // namespace
}  // namespace ingot::python

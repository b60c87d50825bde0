// Elementwise functions, except the activations.

#include "bind.h"
#include "ingot/graph/elementwise.h"
#include "ingot/ops/activations.h"
#include "ingot/ops/math.h"
#include "ingot/ops/special.h"

namespace ingot::python {
namespace {

void bind_arithmetic(nb::module_& m) {
  def_binary(m, "add", add, "x1 + x2.");
  def_binary(m, "subtract", subtract, "x1 - x2.");
  def_binary(m, "multiply", multiply, "x1 * x2.");
  def_binary(m, "divide", divide, "x1 / x2. Integers give floats.");
  def_binary(m, "floor_divide", floor_divide, "x1 // x2. An integer divided by zero gives 0.");
  def_binary(m, "remainder", remainder, "x1 % x2, which has the sign of `x2`.");
  def_unary(m, "negative", negative, "-x.");
  def_unary(m, "positive", positive, "+x.");
  def_unary(m, "reciprocal", reciprocal, "1 / x. Integers give floats.");
  def_binary(m, "maximum", maximum, "The greater, or NaN if either is. A tie shares the gradient.");
  def_binary(m, "minimum", minimum, "The lesser, or NaN if either is. A tie shares the gradient.");
  def_binary(m, "pow", pow, "`x1` to the power `x2`.");
  def_unary(m, "abs", abs, "The absolute value.");
  def_unary(m, "sign", sign, "-1, 0 or 1.");
  def_unary(m, "floor", floor, "The greatest integer that is not above `x`.");
  def_unary(m, "ceil", ceil, "The least integer that is not below `x`.");
  def_unary(m, "round", round, "The nearest integer, and of two the even one.");
  def_unary(m, "square", square, "x * x.");
  def_unary(m, "trunc", trunc, "The nearest integer toward zero.");
  def_binary(m, "equal", equal, "x1 == x2.");
  def_binary(m, "not_equal", not_equal, "x1 != x2.");
  def_binary(m, "less", less, "x1 < x2.");
  def_binary(m, "less_equal", less_equal, "x1 <= x2.");
  def_binary(m, "greater", greater, "x1 > x2.");
  def_binary(m, "greater_equal", greater_equal, "x1 >= x2.");
  def(
      m, "clip",
      [](const Operand& x, nb::handle low, nb::handle high) {
        const auto limit = [](nb::handle given) {
          return given.is_none() ? Operand(Tensor(), Site()) : to_operand(given);
        };
        return clip(x, limit(low), limit(high));
      },
      "`x` limited to [min, max]. At a limit, the gradient goes to `x`.", "x"_a,
      "min"_a = nb::none(), "max"_a = nb::none());
}

void bind_bits(nb::module_& m) {
  def_binary(m, "logical_and", logical_and, "True where both are nonzero.");
  def_binary(m, "logical_or", logical_or, "True where either is nonzero.");
  def_unary(m, "logical_not", logical_not, "True where `x` is zero.");
  def_binary(m, "logical_xor", logical_xor, "True where exactly one is nonzero.");
  def_binary(m, "bitwise_and", bitwise_and, "x1 & x2.");
  def_binary(m, "bitwise_or", bitwise_or, "x1 | x2.");
  def_binary(m, "bitwise_xor", bitwise_xor, "x1 ^ x2.");
  def_unary(m, "bitwise_invert", bitwise_invert, "~x.");
  def_binary(m, "bitwise_left_shift", bitwise_left_shift, "x1 << x2.");
  def_binary(m, "bitwise_right_shift", bitwise_right_shift, "x1 >> x2, which keeps the sign.");
}

void bind_reals(nb::module_& m) {
  def_unary(m, "sqrt", sqrt, "The square root.");
  def_unary(m, "exp", exp, "e to the power `x`.");
  def_unary(m, "expm1", expm1, "exp(x) - 1, accurate near 0.");
  def_unary(m, "log", log, "The natural logarithm.");
  def_unary(m, "log1p", log1p, "log(1 + x), accurate near 0.");
  def_unary(m, "log2", log2, "The logarithm to base 2, exact at its powers.");
  def_unary(m, "log10", log10, "The logarithm to base 10, exact at its powers.");
  def_binary(m, "logaddexp", logaddexp, "log(exp(x1) + exp(x2)), without overflow.");

  def_unary(m, "sin", sin, "The sine of `x` radians.");
  def_unary(m, "cos", cos, "The cosine of `x` radians.");
  def_unary(m, "tan", tan, "The tangent of `x` radians.");
  def_unary(m, "asin", asin, "The inverse sine, from -pi/2 to pi/2.");
  def_unary(m, "acos", acos, "The inverse cosine, from 0 to pi.");
  def_unary(m, "atan", atan, "The inverse tangent, from -pi/2 to pi/2.");
  def_binary(m, "atan2", atan2, "The angle of the point (x2, x1), from -pi to pi.");
  def_unary(m, "sinh", sinh, "The hyperbolic sine.");
  def_unary(m, "cosh", cosh, "The hyperbolic cosine.");
  def_unary(m, "tanh", tanh, "The hyperbolic tangent.");
  def_unary(m, "asinh", asinh, "The inverse hyperbolic sine.");
  def_unary(m, "acosh", acosh, "The inverse hyperbolic cosine.");
  def_unary(m, "atanh", atanh, "The inverse hyperbolic tangent.");
  def_binary(m, "hypot", hypot, "sqrt(x1 * x1 + x2 * x2), without overflow on the way.");
  def_unary(m, "real", positive, "The real part: `x`, as every dtype is real.");
  def_unary(m, "conj", positive, "The complex conjugate: `x`, as every dtype is real.");

  def_unary(m, "isnan", isnan, "True where `x` is NaN.");
  def_unary(m, "isinf", isinf, "True where `x` is an infinity.");
  def_unary(m, "isfinite", isfinite, "True where `x` is neither NaN nor an infinity.");
  def_unary(m, "signbit", signbit, "True for negative numbers and for -0.");
  def_binary(m, "copysign", copysign, "The size of `x1` with the sign of `x2`.");
  def_binary(m, "nextafter", nextafter, "The neighbour of `x1` in the direction of `x2`.");
  def(
      m, "nan_to_num",
      [](const Operand& x, double nan, std::optional<double> posinf, std::optional<double> neginf) {
        return nan_to_num(x, {nan, posinf, neginf});
      },
      "`x` with numbers in place of NaN and the infinities: by default 0 and the dtype's limits.",
      "x"_a, nb::kw_only(), "nan"_a = 0.0, "posinf"_a = nb::none(), "neginf"_a = nb::none());
}

void bind_special(nb::module_& m) {
  def_unary(m, "erf", erf, "The error function.");
  def_unary(m, "erfc", erfc, "1 - erf(x), accurate for large x.");
  def_unary(m, "lgamma", lgamma, "log |gamma(x)|.");
  def_unary(m, "digamma", digamma, "The derivative of `lgamma`.");
  def(m, "polygamma", polygamma, "Derivative number `n` of `digamma`.", "n"_a, "x"_a);
  def_unary(m, "log_ndtr", log_ndtr,
            "The logarithm of the standard normal distribution function, accurate in both tails.");
  def_binary(m, "xlogy", xlogy, "x1 * log(x2), but 0 where `x1` is 0 and `x2` is not NaN.");
}

void bind_elementwise(nb::module_& m) {
  const char* const converts = "`x` converted. Floats truncate toward zero, and integers wrap.";
  def(m, "astype", astype, converts, "x"_a, "dtype"_a);
  def(tensor_class(), "astype", astype, converts, "dtype"_a);
  def(m, "result_type", static_cast<DType (*)(const Operand&, const Operand&)>(result_type),
      "The dtype that two operands are promoted to.", "x1"_a, "x2"_a);
  def(m, "where", where,
      "`x1` where `condition` holds, else `x2`. The side not taken adds zero to any gradient.",
      "condition"_a, "x1"_a, "x2"_a);
  def_unary(m, "stop_gradient", stop_gradient, "`x`, treated as a constant by `grad`.");
  bind_arithmetic(m);
  bind_bits(m);
  bind_reals(m);
  bind_special(m);
}

const Bindings kElementwiseBindings(bind_elementwise);

}  // namespace
}  // namespace ingot::python

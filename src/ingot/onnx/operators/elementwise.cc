// Arithmetic, logic and casts.

#include "ingot/graph/elementwise.h"

#include <limits>

#include "ingot/base/format.h"
#include "ingot/graph/leaves.h"
#include "ingot/onnx/operators/precision.h"
#include "ingot/onnx/operators/table.h"
#include "ingot/ops/math.h"

namespace ingot::onnx {
namespace {

using UnaryFunction = Tensor (*)(const Operand&);
using BinaryFunction = Tensor (*)(const Operand&, const Operand&);

Operator smooth_row(std::string_view name, UnaryFunction function) {
  return {name, [function](const Call& call) {
            return astype(function(unrounded(call[0])), call[0].dtype());
          }};
}

Operator unary_row(std::string_view name, UnaryFunction function) {
  return {name, [function](const Call& call) { return function(call[0]); }};
}

Operator binary_row(std::string_view name, BinaryFunction function) {
  return {name, [function](const Call& call) { return function(call[0], call[1]); }};
}

Operator arithmetic_row(std::string_view name, BinaryFunction function) {
  return {name, [function](const Call& call) {
            return astype(function(unrounded(call[0]), unrounded(call[1])),
                          result_type(call[0], call[1]));
          }};
}

Tensor chosen(const Call& call) {
  return astype(where(call[0], unrounded(call[1]), unrounded(call[2])),
                result_type(call[1], call[2]));
}

Tensor combine_all(const Call& call, BinaryFunction function) {
  Tensor total = call[0];
  for (const Tensor& x : call.inputs(1)) total = function(total, x);
  return total;
}

Operator variadic_row(std::string_view name, BinaryFunction function) {
  return {name, [function](const Call& call) { return combine_all(call, function); }};
}

/// 1 where rounding `a / b` down differs from rounding it toward zero.
Tensor rounds_away(const Tensor& a, const Tensor& b) {
  // As a product, it vanishes for sizes, whose signs are known.
  return astype(remainder(a, b) != 0, a.dtype()) * astype((a < 0) != (b < 0), a.dtype());
}

Tensor quotient(const Operand& a, const Operand& b) {
  return is_floating(a.dtype()) ? a / b : floor_divide(a, b) + rounds_away(a, b);
}

Tensor modulo(const Call& call) {
  const Tensor& a = call[0];
  const Tensor& b = call[1];
  if (!call.flag("fmod")) return remainder(a, b);
  if (is_floating(a.dtype())) return copysign(remainder(abs(a), abs(b)), a);
  return remainder(a, b) - b * rounds_away(a, b);
}

Tensor raised(const Operand& base, const Operand& exponent) {
  if (is_floating(base.dtype())) return pow(base, astype(exponent, base.dtype()));
  return astype(pow(base, exponent), base.dtype());
}

Tensor clipped(const Call& call) {
  const auto limit = [&](int input, std::string_view attribute) {
    return call.has(attribute) ? full({}, call.real(attribute), call[0].dtype())
                               : call.optional(input);
  };
  return clip(call[0], limit(1, "min"), limit(2, "max"));
}

Tensor shifted_bits(const Call& call) {
  const std::string direction = call.text("direction");
  if (direction == "LEFT") return bitwise_left_shift(call[0], call[1]);
  if (direction == "RIGHT") return bitwise_right_shift(call[0], call[1]);
  Call::refuse("the direction " + direction);
}

Tensor is_infinite(const Call& call) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  return logical_or(logical_and(call[0] == kInfinity, call.flag("detect_positive", true)),
                    logical_and(call[0] == -kInfinity, call.flag("detect_negative", true)));
}

Tensor converted(const Call& call, DType dtype) {
  // Both are for floats of eight bits.
  call.ignore("saturate");
  call.ignore("round_mode");
  return astype(call[0], dtype);
}

/// No kernel reads the bits of a float, so those are read during the import.
Tensor reinterpreted(const Call& call) {
  const Tensor& x = call[0];
  const DType dtype = call.dtype("to");
  if (size_of(dtype) != size_of(x.dtype())) fail("{} and {} differ in width.", x.dtype(), dtype);
  if (dtype == x.dtype() || (!is_floating(dtype) && !is_floating(x.dtype())))
    return astype(x, dtype);
  const Tensor value = call.read(x);
  return from_bytes(value.bytes(), x.shape(), dtype);
}

Tensor passed_on(const Call& call) {
  return call.torch_call().function.starts_with("aten.detach") ? stop_gradient(call[0]) : call[0];
}

}  // namespace

Operators elementwise_operators() {
  return {
      {"Identity", passed_on},
      {"Cast", [](const Call& call) { return converted(call, call.dtype("to")); }},
      {"CastLike", [](const Call& call) { return converted(call, call[1].dtype()); }},
      {"BitCast", reinterpreted},

      unary_row("Abs", abs),
      unary_row("Neg", negative),
      unary_row("Sign", sign),
      unary_row("Ceil", ceil),
      unary_row("Floor", floor),
      unary_row("Round", round),
      smooth_row("Reciprocal", reciprocal),
      smooth_row("Sqrt", sqrt),
      smooth_row("Exp", exp),
      smooth_row("Expm1", expm1),
      smooth_row("Log", log),
      smooth_row("Log1p", log1p),
      smooth_row("Erf", erf),
      smooth_row("Sin", sin),
      smooth_row("Cos", cos),
      smooth_row("Tan", tan),
      smooth_row("Asin", asin),
      smooth_row("Acos", acos),
      smooth_row("Atan", atan),
      smooth_row("Sinh", sinh),
      smooth_row("Cosh", cosh),
      smooth_row("Tanh", tanh),
      smooth_row("Asinh", asinh),
      smooth_row("Acosh", acosh),
      smooth_row("Atanh", atanh),

      arithmetic_row("Add", add),
      arithmetic_row("Sub", subtract),
      arithmetic_row("Mul", multiply),
      arithmetic_row("Div", quotient),
      {"Mod", modulo},
      {"Pow", [](const Call& call) { return raised(call[0], call[1]); }, {1}},
      {"Clip", clipped, {1, 2}},
      variadic_row("Sum", add),
      variadic_row("Max", maximum),
      variadic_row("Min", minimum),
      {"Mean", [](const Call& call) { return combine_all(call, add) / call.inputs().size(); }},

      binary_row("Equal", equal),
      binary_row("Less", less),
      binary_row("LessOrEqual", less_equal),
      binary_row("Greater", greater),
      binary_row("GreaterOrEqual", greater_equal),
      unary_row("IsNaN", isnan),
      {"IsInf", is_infinite},
      {"Where", chosen},

      unary_row("Not", logical_not),
      binary_row("And", logical_and),
      binary_row("Or", logical_or),
      binary_row("Xor", logical_xor),
      unary_row("BitwiseNot", bitwise_invert),
      binary_row("BitwiseAnd", bitwise_and),
      binary_row("BitwiseOr", bitwise_or),
      binary_row("BitwiseXor", bitwise_xor),
      {"BitShift", shifted_bits},
  };
}

}  // namespace ingot::onnx

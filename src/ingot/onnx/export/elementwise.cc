// Elementwise ops run in the order of axes that their largest operand has, and only along the axes
// on which some operand varies.

#include <algorithm>

#include "ingot/onnx/export/sizes.h"
#include "ingot/onnx/export/translation.h"
#include "ingot/onnx/types.h"
#include "ingot/rewrite/matcher.h"

namespace ingot::onnx::exporting {
namespace {

using OperatorName = std::pair<Op, const char*>;

constexpr OperatorName kOperators[] = {{Op::negative, "Neg"},
                                       {Op::abs, "Abs"},
                                       {Op::sign, "Sign"},
                                       {Op::relu, "Relu"},
                                       {Op::floor, "Floor"},
                                       {Op::ceil, "Ceil"},
                                       {Op::round, "Round"},
                                       {Op::sqrt, "Sqrt"},
                                       {Op::exp, "Exp"},
                                       {Op::log, "Log"},
                                       {Op::tanh, "Tanh"},
                                       {Op::sigmoid, "Sigmoid"},
                                       {Op::erf, "Erf"},
                                       {Op::sin, "Sin"},
                                       {Op::cos, "Cos"},
                                       {Op::tan, "Tan"},
                                       {Op::asin, "Asin"},
                                       {Op::acos, "Acos"},
                                       {Op::sinh, "Sinh"},
                                       {Op::cosh, "Cosh"},
                                       {Op::asinh, "Asinh"},
                                       {Op::acosh, "Acosh"},
                                       {Op::atanh, "Atanh"},
                                       {Op::add, "Add"},
                                       {Op::subtract, "Sub"},
                                       {Op::multiply, "Mul"},
                                       {Op::divide, "Div"},
                                       {Op::pow, "Pow"},
                                       {Op::maximum, "Max"},
                                       {Op::minimum, "Min"},
                                       {Op::equal, "Equal"},
                                       {Op::less, "Less"},
                                       {Op::less_equal, "LessOrEqual"},
                                       {Op::where, "Where"},
                                       {Op::bitwise_and, "BitwiseAnd"},
                                       {Op::bitwise_or, "BitwiseOr"},
                                       {Op::bitwise_xor, "BitwiseXor"}};

constexpr OperatorName kLogicalOperators[] = {
    {Op::multiply, "And"}, {Op::minimum, "And"}, {Op::maximum, "Or"}, {Op::not_equal, "Xor"}};

const char* name_in(std::span<const OperatorName> table, Op op) {
  const auto found = std::ranges::find(table, op, &OperatorName::first);
  return found == table.end() ? nullptr : found->second;
}

Ints common_order(const Translation& t, const Node& node) {
  const Ints all = plain_order(node.results[0].shape.size());
  const auto breadth = [&](const Tensor& x) {
    return std::ranges::count_if(all, [&](std::int64_t axis) { return t[x].varies(axis); });
  };
  const View& lead = t[std::ranges::max(node.operands, {}, breadth)];
  Ints order = lead.own_order();
  std::erase_if(order, [&](std::int64_t axis) {
    return lead.places[axis] == View::kAbsent &&
           std::ranges::none_of(node.operands, [&](const Tensor& x) { return t[x].varies(axis); });
  });
  return order;
}

/// ONNX's broadcasting supplies the leading axes.
std::string operand_in(Builder& out, const View& x, Ints order) {
  const auto is_present = [&](std::int64_t axis) { return x.places[axis] != View::kAbsent; };
  order.erase(order.begin(), std::ranges::find_if(order, is_present));
  return arranged(out, x, order);
}

/// C's remainder has the sign of the dividend, and NumPy's that of the divisor.
std::string real_remainder(Builder& out, const Names& x, DType dtype) {
  const std::string rest = out.node("Mod", x, {{"fmod", 1}});
  const std::string sides = out.node("Mul", {rest, out.node("Sign", {x[1]})});
  return out.node("Where", {out.node("Less", {sides, out.scalar(0, dtype)}),
                            out.node("Add", {rest, x[1]}), rest});
}

/// Empty if ONNX has no such function.
std::string apply_operator(Builder& out, const Node& node, const Names& x) {
  const DType dtype = node.operands.back().dtype();
  if (const char* const name = name_in(kLogicalOperators, node.op);
      name != nullptr && dtype == bool_)
    return out.node(name, x);
  if (const char* const name = name_in(kOperators, node.op)) return out.node(name, x);
  switch (node.op) {
    case Op::cast: return out.node("Cast", x, {{"to", element_code(node.attributes.dtype)}});
    case Op::not_equal: return out.node("Not", {out.node("Equal", x)});
    case Op::atan2: return out.node("Atan", {x[0]});  // its second operand is 1 by now
    case Op::remainder:
      if (dtype != int64) return real_remainder(out, x, dtype);
      [[fallthrough]];
    case Op::floor_divide: {
      const std::optional<Scalar> divisor = Matcher().constant(node.operands[1]);
      return integer_division(out, node.op, x[0], x[1], !divisor || divisor->integer() == 0);
    }
    default: return {};
  }
}

}  // namespace

Views elementwise(const Translation& t, const Node& node) {
  const Ints order = common_order(t, node);
  Names operands;
  for (const Tensor& x : node.operands) operands.push_back(operand_in(t.out, t[x], order));
  const std::string result = apply_operator(t.out, node, operands);
  if (result.empty()) return {};
  return {View::of(result, node.results[0].shape, order)};
}

}  // namespace ingot::onnx::exporting

// check, print: the result is the first operand.
//
// A check with no other operand asserts that its shape is `dims`. Otherwise the second operand is
// a condition and `text` the message; a third, of the condition's shape, has the values to quote.
// `value` is the ErrorKind. print: `text` is the label.

#include "ingot/graph/checks.h"

#include <limits>

#include "ingot/graph/elementwise.h"
#include "ingot/graph/primitive.h"

namespace ingot {
namespace {

void infer_same(Inference& in) { in.result(in.operands[0].dtype(), in.operands[0].shape()); }

void infer_check(Inference& in) {
  const Shape& shape = in.operands[0].shape();
  if (in.operands.size() == 1) {
    in.require_equal(shape, in.attributes.dims, [&] {
      return fmt::format("expected the shape {}, got {}.", in.attributes.dims, shape);
    });
  } else if (const DType dtype = in.operands[1].dtype(); dtype != bool_) {
    in.reject(fmt::format("expected a condition of bool, got {}.", dtype));
  }
  infer_same(in);
}

/// The gradient carries the same check, since a function of gradients may never need the value.
Tensors check_gradient(const Backward& b) {
  Tensors operands = b.operands;
  operands[0] = b.g();
  return {make(Op::check, operands, b.attributes)};
}

Tensors print_gradient(const Backward& b) { return {b.g()}; }

}  // namespace

constexpr Primitives kCheckPrimitives = {
    {Op::check, "assertion", Kind::whole, infer_check, check_gradient, /*can_fail=*/true},
    {Op::print, "debug_print", Kind::whole, infer_same, print_gradient},
};

Tensor assert_shape(const Operand& x, Shape shape) {
  for (int axis = 0; axis < x.rank() && x.rank() == std::ssize(shape); ++axis) {
    if (shape[axis] == -1) shape[axis] = x.dim(axis);
  }
  return shape == x.shape() ? Tensor(x) : make(Op::check, {x}, {.dims = std::move(shape)});
}

Tensor assert_that(const Operand& x, const Operand& condition, std::string message) {
  return assert_as(ErrorKind::general, x, condition, std::move(message));
}

Tensor assert_as(ErrorKind kind, const Operand& x, const Operand& condition, std::string message) {
  Tensors operands = {x, condition};
  if (condition.shape() == x.shape()) operands.push_back(x);
  return make(Op::check, operands, {.value = static_cast<int>(kind), .text = std::move(message)});
}

ErrorKind error_kind_of(const Node& node) {
  return static_cast<ErrorKind>(node.op == Op::check ? node.attributes.value.integer() : 0);
}

Tensor assert_finite(const Operand& x, std::string message) {
  if (!is_floating(x.dtype())) return x;
  return assert_that(x, abs(x) < std::numeric_limits<double>::infinity(), std::move(message));
}

Tensor debug_print(const Operand& x, std::string label) {
  return make(Op::print, {x}, {.text = std::move(label)});
}

}  // namespace ingot

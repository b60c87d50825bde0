#pragma once

// What the tables of elementwise primitives are written with.

#include "ingot/graph/elementwise.h"
#include "ingot/graph/primitive.h"

namespace ingot::elementwise_rules {

// Shape rules: the operands and the result have one type, of any dtype, not bool, or a float.
void any_type(Inference& in);
void numeric(Inference& in);
void floating(Inference& in);

/// The gradient rule of a function of one operand, from its derivative at x, where it is y.
template <Tensor (*derivative)(const Tensor& x, const Tensor& y)>
Tensors by_derivative(const Backward& b) {
  return {b.g() * derivative(b.x(), b.y())};
}

constexpr Primitive row(Op op, const char* name, void (*infer)(Inference&),
                        Tensors (*gradient)(const Backward&) = nullptr) {
  return {op, name, Kind::elementwise, infer, gradient};
}

}  // namespace ingot::elementwise_rules

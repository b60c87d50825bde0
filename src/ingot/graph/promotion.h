#pragma once

// Makes operands fit the strict elementwise primitives. For the library's own functions.

#include "ingot/graph/op.h"
#include "ingot/graph/tensor.h"

namespace ingot::promoting {

/// `x` in `dtype`. Throws, in the name of `op`, at a number that an integer dtype cannot hold.
Tensor in_type(Op op, const Operand& x, DType dtype);

/// `op` on operands converted to `dtype`, or to the one in which they meet, and broadcast.
Tensor binary(Op op, const Operand& a, const Operand& b, DType dtype);
Tensor binary(Op op, const Operand& a, const Operand& b);

/// The dtype of a function of two real numbers. As in NumPy, each tensor becomes a float first, so
/// that int8 and uint8 meet in float16.
DType real_type(const Operand& a, const Operand& b);

/// A function of real numbers, for which integers become floats.
Tensor real(Op op, const Operand& x);
Tensor real(Op op, const Operand& a, const Operand& b);

}  // namespace ingot::promoting

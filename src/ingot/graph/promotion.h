#pragma once

// Promotion and broadcasting, which make operands fit the strict primitives. For the library's own
// functions.

#include <string_view>

#include "ingot/graph/op.h"
#include "ingot/graph/tensor.h"

namespace ingot::promoting {

/// A plain number or size, converted to `dtype`. Throws, naming `function`, at a number that an
/// integer or boolean dtype does not hold exactly.
Tensor number_as(std::string_view function, const Operand& number, DType dtype);

/// A number to fill a tensor of `dtype` with. As in NumPy, a fraction is cut off, but a number
/// beyond the range of an integer dtype is refused.
Scalar fill_value(std::string_view function, const Scalar& number, DType dtype);

/// `x` in `dtype`. Throws, in the name of `op`, at a number that an integer dtype cannot hold.
Tensor in_type(Op op, const Operand& x, DType dtype);

/// Applies `op` to operands broadcast to one shape. Sizes that may be equal are left for the
/// primitive to guard, so that a mismatch is reported in its name.
Tensor broadcasting(Op op, Tensors operands);

/// `op` on operands converted to `dtype`, or to their promoted dtype, and broadcast.
Tensor binary(Op op, const Operand& a, const Operand& b, DType dtype);
Tensor binary(Op op, const Operand& a, const Operand& b);

/// The dtype of a function of two real numbers. As in NumPy, each tensor becomes a float first, so
/// that int8 and uint8 meet in float16.
DType real_type(const Operand& a, const Operand& b);

/// The argument of a function that NumPy lacks. As in SciPy and PyTorch, integers become float32 at
/// the least.
Tensor as_real(const Operand& x);

/// A function of real numbers, for which integers become floats.
Tensor real(Op op, const Operand& x);
Tensor real(Op op, const Operand& a, const Operand& b);

}  // namespace ingot::promoting

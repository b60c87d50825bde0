#pragma once

// Assertions and printing. Each returns `x`, and acts only where that result is used: a function
// that needs neither it nor a gradient through it does not hold the node.

#include <string>

#include "ingot/base/error.h"
#include "ingot/graph/tensor.h"

namespace ingot {

/// `x`, which must have this shape; -1 stands for any size. What can be decided now is, and named
/// dimensions are checked when a call gives them sizes.
Tensor assert_shape(const Operand& x, Shape shape);

/// `x`, after checking that `condition`, of any shape, is true everywhere. If it is not, the call
/// throws `message` and changes no variable.
Tensor assert_that(const Operand& x, const Operand& condition,
                   std::string message = "the condition is false");

/// `x`, after checking that it holds no NaN and no infinity.
Tensor assert_finite(const Operand& x, std::string message = "a value is not finite");

/// `assert_that`, for an error that a caller must recognize by its kind.
Tensor assert_as(ErrorKind kind, const Operand& x, const Operand& condition, std::string message);
/// The kind of error with which a node fails.
ErrorKind error_kind_of(const Node& node);

/// `x`, whose elements go to the log, at level info, each time that they are computed.
Tensor debug_print(const Operand& x, std::string label = {});

}  // namespace ingot

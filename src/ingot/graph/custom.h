#pragma once

// Gradients of the user's own.

#include <functional>

#include "ingot/graph/lambda.h"

namespace ingot {

/// From a function's arguments, its results and their gradients, the gradient of each argument.
/// An empty tensor stands for zero.
using GradientRule = std::function<Tensors(const Tensors& x, const Tensors& y, const Tensors& g)>;

/// `function`, differentiated against its arguments by `rule`. Any other tensor that it uses gets
/// its ordinary gradient. Higher derivatives differentiate the rule.
Lambda custom_gradient(Lambda function, GradientRule rule);

/// How a rule depends on the gradients that it gets.
enum class Linearity : std::uint8_t {
  linear,
  nonlinear,  // as one that clips them
  offset,     // it has a term of its own, such as a penalty's gradient, and so makes zeros nonzero
};

/// Of a `custom_gradient` node.
Linearity linearity_of_rule(const Node& custom);

/// For `jvp`, which transposes the rules between `wrt` and `outputs`: throws unless all are linear.
void require_linear_rules(const Tensors& outputs, const Tensors& wrt);

}  // namespace ingot

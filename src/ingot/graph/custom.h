#pragma once

// Branches, and gradients of the user's own.

#include <functional>

#include "ingot/graph/lambda.h"

namespace ingot {

/// The results of one of two branches, by a scalar `condition`. Unlike `where`, only that branch
/// runs, in the gradient too. Each is called once now, to build its graph, and may use any tensor
/// around it; what was built before the `cond` is computed in any case.
Tensors cond(const Operand& condition, const std::function<Tensors()>& if_true,
             const std::function<Tensors()>& if_false);
Tensor cond(const Operand& condition, const std::function<Tensor()>& if_true,
            const std::function<Tensor()>& if_false);

/// From a function's arguments, its results and their gradients, the gradient of each argument.
/// An empty tensor stands for zero.
using GradientRule = std::function<Tensors(const Tensors& x, const Tensors& y, const Tensors& g)>;

/// `function`, differentiated against its arguments by `rule`. Any other tensor that it uses gets
/// its ordinary gradient. Higher derivatives differentiate the rule.
Lambda custom_gradient(Lambda function, GradientRule rule);

}  // namespace ingot

#pragma once

#include "ingot/graph/tensor.h"
#include "ingot/rewrite/rules.h"

namespace ingot {

struct GradOptions {
  /// Give zeros, and no error, for a tensor that the cost was not built from.
  bool allow_unused = false;
  /// Which stabilizing rewrites apply before differentiation.
  RewriteOptions rewrites;
};

/// The gradient of a scalar `cost` with respect to each of `wrt`, any float tensors it depends on.
/// Unstable forms, such as log(sum(exp(x))), are differentiated as their stable equivalents.
/// Gradients are ordinary tensors, so they can be differentiated again.
Tensors grad(const Operand& cost, const Tensors& wrt, const GradOptions& options = {});

/// The vector-Jacobian product: the gradient of the sum of `outputs[i] * seeds[i]`, with the seeds
/// held constant.
Tensors vjp(const Tensors& outputs, const Tensors& seeds, const Tensors& wrt,
            const GradOptions& options = {}, const Site& site = Site::here());

}  // namespace ingot

#pragma once

// Forward mode and whole matrices of derivatives, all built from reverse mode.

#include "ingot/autodiff/grad.h"

namespace ingot {

/// The Jacobian-vector product: how each output changes as `wrt` moves along `tangents`.
Tensors jvp(const Tensors& outputs, const Tensors& wrt, const Tensors& tangents,
            const GradOptions& options = {}, const Site& site = Site::here());

/// The derivative of each element of `y` against each of `x`, with y's axes and then x's.
/// It costs one reverse pass for each element of `y`, in a loop that is compiled once.
Tensor jacobian(const Operand& y, const Tensor& x, const GradOptions& options = {});

/// The second derivatives of a scalar `cost`, with x's axes twice.
Tensor hessian(const Operand& cost, const Tensor& x, const GradOptions& options = {});

/// The Hessian of `cost` times `vectors`, one for each of `wrt`, without forming the Hessian.
Tensors hvp(const Operand& cost, const Tensors& wrt, const Tensors& vectors,
            const GradOptions& options = {});

}  // namespace ingot

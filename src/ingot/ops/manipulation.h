#pragma once

// Rearranging, beyond the primitives in graph/movement.h.

#include "ingot/graph/movement.h"
#include "ingot/graph/tensor.h"

namespace ingot {

/// Inserts an axis of size 1, which becomes axis `axis` of the result.
Tensor expand_dims(const Operand& x, int axis = 0);
/// Removes axes of size 1.
Tensor squeeze(const Operand& x, const Axes& axes);
/// Moves axes to new places; the others keep their order.
Tensor moveaxis(const Operand& x, const Axes& source, const Axes& destination);
/// Joins tensors of one shape along a new axis.
Tensor stack(const Tensors& tensors, int axis = 0, const Site& site = Site::here());

}  // namespace ingot

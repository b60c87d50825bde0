#pragma once

// Rearranging, beyond the primitives in graph/movement.h.

#include <optional>

#include "ingot/graph/movement.h"
#include "ingot/graph/tensor.h"
#include "ingot/ops/reduction.h"

namespace ingot {

/// Inserts an axis of size 1, which becomes axis `axis` of the result.
Tensor expand_dims(const Operand& x, int axis = 0);
/// Removes axes of size 1.
Tensor squeeze(const Operand& x, const Axes& axes);
/// Moves axes to new places; the others keep their order.
Tensor moveaxis(const Operand& x, const Axes& source, const Axes& destination);
/// Joins tensors of one shape along a new axis.
Tensor stack(const Tensors& tensors, int axis = 0, const Site& site = Site::here());
/// The parts of `x` along an axis of known size, without that axis.
Tensors unstack(const Operand& x, int axis = 0);
/// Each tensor, broadcast to their common shape.
Tensors broadcast_arrays(const Tensors& tensors, const Site& site = Site::here());

/// Reverses the order of the elements along some axes, or all.
Tensor flip(const Operand& x, const Over& axes = {});
/// Moves elements toward the end of each axis, and those that fall off to its start. There is a
/// shift for each axis, or one for all. Without axes, `x` is rolled as if it were flat.
Tensor roll(const Operand& x, const Axes& shifts, const std::optional<Axes>& axes = {});
/// Repeats each element along an axis, or of the flattened `x`. `counts` is a number, a size, or a
/// vector with a count for each element, which is read at once.
Tensor repeat(const Operand& x, const Operand& counts, std::optional<int> axis = {});
/// Repeats all of `x`. The counts line up with its last axes.
Tensor tile(const Operand& x, Shape counts);

}  // namespace ingot

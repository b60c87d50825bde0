#pragma once

// Variable updates that are attached to a tensor, such as batch norm's running statistics.
// `compile` finds them in the graph, so the caller cannot forget to pass them.

#include "ingot/graph/variable.h"

namespace ingot {

/// Returns `x`. A function that computes it, or a gradient through it, also makes the updates.
Tensor implying(const Tensor& x, const Updates& updates);

/// The new value that `update` gives, if a use of the same layer has made the variable `earlier`.
Tensor value_after(const Update& update, const Tensor& earlier);

/// `given`, plus the updates of other variables that are attached beneath them or the `outputs`.
/// Several updates of one variable are chained in the order in which they were built.
Updates with_implied_updates(const Tensors& outputs, Updates given);

}  // namespace ingot

#pragma once

// Updates that belong to a computation, as a batch norm's statistics do, and so are made by every
// function that holds it. The caller has nothing to pass on, and so nothing to forget.

#include "ingot/graph/variable.h"

namespace ingot {

/// `x`. A function that computes it, or a gradient through it, also makes the updates.
Tensor implying(const Tensor& x, const Updates& updates);

/// The new value that `update` gives, if a use of the same layer has made the variable `earlier`.
Tensor value_after(const Update& update, const Tensor& earlier);

/// `given`, and the updates of other variables that they and the `outputs` imply. Several of one
/// variable follow each other, in the order in which they were built.
Updates with_implied_updates(const Tensors& outputs, Updates given);

}  // namespace ingot

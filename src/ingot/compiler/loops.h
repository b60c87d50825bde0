#pragma once

// The passes that reshape loops, from graph to graph. Neither enters a body's own loops.

#include <functional>

#include "ingot/graph/tensor.h"

namespace ingot {

/// Makes one loop of those that differ only in their outputs.
Tensors join_loops(const Tensors& results);

/// Moves the products that the recurrence does not need out of it, where each becomes one product
/// for all steps. `settle` rewrites a body first, while the patterns of its rules are still whole.
Tensors hoist(const Tensors& results, const std::function<Tensors(const Tensors&)>& settle);

}  // namespace ingot

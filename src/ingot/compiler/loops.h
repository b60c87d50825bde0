#pragma once

// The passes for loops. None enters the bodies within what it is given.

#include <functional>

#include "ingot/compiler/backend.h"

namespace ingot {

/// Makes one loop of those that differ only in their outputs.
Tensors join_loops(const Tensors& results);

/// Moves the products that the recurrence does not need out of it, where each becomes one product
/// for all steps. `settle` rewrites a body first, while the patterns of its rules are still whole.
Tensors hoist(const Tensors& results, const std::function<Tensors(const Tensors&)>& settle);

/// Makes one step of a body's maps of one shape, where no other step must run between them.
void combine_maps(Plan& body, const Backend& backend);

}  // namespace ingot

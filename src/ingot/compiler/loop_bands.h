#pragma once

// Proves that the examples of a batch do not affect each other in a loop. A back end can then cut
// the batch into bands of adjacent examples, and run all the iterations of each band with no
// synchronization between bands.

#include <optional>

#include "ingot/compiler/plan.h"

namespace ingot {

/// Rewrites the body of a loop with this many carries to compute one band along the first axis of
/// its results. Its parameters and results still hold the whole batch; its temporaries shrink.
/// Returns nothing if one example's results may depend on another's carries.
std::optional<Plan> plan_for_band(const Plan& body, int carries);

/// Adds the sizes that bind such a plan to `count` examples, starting at `first`.
Sizes sizes_for_band(Sizes sizes, std::int64_t first, std::int64_t count);

}  // namespace ingot

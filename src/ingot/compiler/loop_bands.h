#pragma once

// A loop whose examples never meet can run as bands of them, each on a thread of its own for all
// the steps.

#include <optional>

#include "ingot/compiler/plan.h"
#include "ingot/cpu/runtime/thread_pool.h"

namespace ingot::cpu {

/// The body of a loop with this many carries, for one band along the first axis of its results.
/// Its parameters and results are still the whole batch's. Nothing, if one example's results may
/// depend on another's carries.
std::optional<Plan> plan_for_band(const Plan& body, int carries);

/// The sizes that bind such a plan to these examples.
Sizes sizes_for_band(Sizes sizes, const Range& examples);

}  // namespace ingot::cpu

#pragma once

// Plans that communicate.

#include <memory>

#include "ingot/compiler/plan.h"
#include "ingot/graph/primitives/collectives.h"

namespace ingot {

/// Whom the plan communicates with; or null.
std::shared_ptr<Communicator> ranks_of(const Plan& plan);

/// Orders the steps so that each transfer starts as early as its turn allows. What no transfer
/// needs comes after them all, so waits are late. Throws if a body communicates.
void overlap(Plan& plan);

/// Adds a step before the commits, in which any rank's failure becomes every rank's.
void share_failures(Plan& plan);

}  // namespace ingot

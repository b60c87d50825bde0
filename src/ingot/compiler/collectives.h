#pragma once

// Plans that communicate.

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "ingot/compiler/backend.h"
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

/// A hash of the plan's transfers at these sizes, which the ranks compare before a call.
std::int64_t digest_of_transfers(const Plan& plan, const Sizes& sizes);
/// The same for an error message, with a line for each.
std::string describe_transfers(const Plan& plan, const Sizes& sizes);

/// The message for the other ranks, if this one's call has failed so far. What `outcome` throws,
/// such as the NaN guard's error, counts as a failure too.
std::optional<std::string> describe_failure(const std::function<std::optional<Failure>()>& outcome);

}  // namespace ingot

#pragma once

// What ranks settle before a call that communicates, so that none waits for another in vain.

#include <cstdint>
#include <functional>
#include <string>

#include "ingot/base/communicator.h"
#include "ingot/base/dim.h"
#include "ingot/base/error.h"

namespace ingot {

struct Plan;

/// A number that stands for a plan's transfers in one call.
std::int64_t digest_of_transfers(const Plan& plan, const Sizes& sizes);

/// The same for a reader, with a line for each.
std::string describe_transfers(const Plan& plan, const Sizes& sizes);

/// Throws unless every rank is about to run the same transfers, which it then has to `describe`.
/// Returns whether any of them is `observed`.
bool agree_to_call(Communicator& ranks, std::int64_t digest, bool observed,
                   const std::function<std::string()>& describe);

/// In place of that, for a rank that cannot go on.
void refuse_to_call(Communicator& ranks, const Error& error);

}  // namespace ingot

#pragma once

// What `fit` takes to be the same on all ranks, compared by digests. These are meetings, which
// throw on all ranks, and cost a process that is alone nothing.

#include <optional>
#include <vector>

#include "ingot/graph/variable.h"

namespace ingot {

void check_same_data(std::int64_t size, std::optional<std::uint32_t> checksum);

/// `step` is for the message.
void check_same_values(const std::vector<Variable>& variables, std::int64_t step);

}  // namespace ingot

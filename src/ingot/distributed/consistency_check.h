#pragma once

// Checks, by digests, that what must be the same on all ranks is so. Every rank calls them, and a
// difference throws on all.

#include <optional>
#include <vector>

#include "ingot/graph/variable.h"

namespace ingot::distributed {

void check_same_data(std::int64_t size, std::optional<std::uint32_t> checksum);

/// `step` is for the message.
void check_same_values(const std::vector<Variable>& variables, std::int64_t step);

}  // namespace ingot::distributed

#pragma once

// Hashes of a user's data, by which a resumed run notices a change, and a split notices copies.

#include "ingot/tasks/records.h"

namespace ingot::tasks {

/// Of `bytes`, after those that gave `before`.
std::uint32_t checksum_of(std::string_view bytes, std::uint32_t before = 0);

/// Of the inputs and targets. An image or a recording counts by its name and size, wherever it
/// lies.
std::uint32_t checksum_of(const Records& records);

/// One for each example's inputs. An image or a recording counts by its size and its first bytes,
/// whatever its name. They are only to be compared within one process.
std::vector<std::uint64_t> fingerprints(const Records& records);

}  // namespace ingot::tasks

#pragma once

// Hashes of a user's data, by which a resumed run notices a change.

#include "ingot/tasks/parts/records.h"

namespace ingot::tasks {

/// Of `bytes`, after those that gave `before`.
std::uint32_t checksum_of(std::string_view bytes, std::uint32_t before = 0);
/// As eight hexadecimal digits.
std::string checksum_text(std::string_view bytes);

/// Of the inputs and targets. An image or a recording counts by its name and size, wherever it
/// lies.
std::uint32_t checksum_of(const Records& records);

}  // namespace ingot::tasks

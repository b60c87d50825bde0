#pragma once

// Hashes of a user's data, by which a resumed run notices a change.

#include "ingot/tasks/parts/records.h"

namespace ingot::tasks {

/// A CRC-32. Pass an earlier result as `before` to continue it.
std::uint32_t checksum_of(std::string_view bytes, std::uint32_t before = 0);
/// As eight hexadecimal digits.
std::string checksum_text(std::string_view bytes);

/// Of the inputs and targets. A media file counts only by its name and size, so it may be moved.
std::uint32_t checksum_of(const Records& records);

}  // namespace ingot::tasks

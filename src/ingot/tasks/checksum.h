#pragma once

// CRC-32s, by which a resumed run notices that its data has changed.

#include "ingot/tasks/records.h"

namespace ingot::tasks {

/// Of `bytes`, after those that gave `before`.
std::uint32_t checksum_of(std::string_view bytes, std::uint32_t before = 0);

/// Of the inputs and targets. An image file counts by its name and size, wherever it lies.
std::uint32_t checksum_of(const Records& records);

}  // namespace ingot::tasks

#pragma once

// CRC-32 checksums. They tell whether a run resumes on the same data, whether its processes have
// the same data, and whether a checkpoint is damaged.

#include <optional>

#include "ingot/train/source.h"

namespace ingot {

/// The checksum of the tensors' values, continuing from the checksum `before`.
std::uint32_t crc_of(const Tensors& tensors, std::uint32_t before = 0);

/// The checksum of a data set. Columns that are made on demand are only sampled.
std::uint32_t crc_of(const Dataset& examples);

/// The source's own `checksum`, or else that of an epoch's first and last batches. Returns nothing
/// if those batches differ from call to call, since they then cannot identify the data.
std::optional<std::uint32_t> crc_of(const DataSource& source, const BatchOptions& options);

}  // namespace ingot

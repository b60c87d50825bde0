#pragma once

// CRC-32s, by which a checkpoint knows its data and its own tensors, and ranks compare their data.

#include <optional>

#include "ingot/train/source.h"

namespace ingot {

/// Of the tensors' values, after whatever gave `before`.
std::uint32_t crc_of(const Tensors& tensors, std::uint32_t before = 0);

/// Of a column that is made on demand, it takes a few examples only.
std::uint32_t crc_of(const Dataset& examples);

/// The source's own `checksum`, or else that of an epoch's first and last batches. Nothing if those
/// come out differently each time, since they then tell nothing about the data.
std::optional<std::uint32_t> crc_of(const DataSource& source, const BatchOptions& options);

}  // namespace ingot

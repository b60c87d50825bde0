#pragma once

// Which examples share a batch.

#include <cstdint>
#include <vector>

#include "ingot/data/dataset.h"

namespace ingot {

/// 0 to `count` - 1, in an order that `key` alone determines.
RowIds shuffled_rows(std::int64_t count, std::uint64_t key);

struct BatchOptions {
  std::int64_t batch = 64;
  /// The examples of this many batches are sorted by length together, which saves padding. With 1,
  /// lengths play no part.
  std::int64_t bucket = 4;
  std::uint64_t seed = 0;
};

/// One epoch of training: every example once, and every batch full but the last. An example's
/// length is that in the first ragged column.
std::vector<RowIds> shuffled_batches(const Dataset& examples, const BatchOptions& options);

/// For scoring and prediction: every example once, from short to long, in batches of at most
/// `batch` that shrink as the sequences, or the rows, grow. An example's length is its longest.
std::vector<RowIds> sorted_batches(const Dataset& examples, std::int64_t batch);

}  // namespace ingot

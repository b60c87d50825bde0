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

/// Batch norm cannot normalize fewer examples, so training avoids smaller batches where it can.
inline constexpr std::int64_t kSmallestBatch = 2;

/// Where training cuts an epoch into batches. A remainder that is too small joins the last one.
struct BatchBounds {
  std::int64_t examples;
  std::int64_t batch;

  std::int64_t count() const {
    return examples / batch + (examples % batch < kSmallestBatch ? 0 : 1);
  }
  /// The position of a batch's first example. With an `index` of `count()`, that of the end.
  std::int64_t start(std::int64_t index) const {
    return index < count() ? index * batch : examples;
  }
};

/// One epoch of training: every example once, and every batch full but the last. An example's
/// length is that in the first ragged column.
std::vector<RowIds> shuffled_batches(const Dataset& examples, const BatchOptions& options);

/// For scoring and prediction: every example once, from short to long, in batches of at most
/// `batch` that shrink as the sequences, or the rows, grow. An example's length is its longest.
std::vector<RowIds> sorted_batches(const Dataset& examples, std::int64_t batch);

}  // namespace ingot

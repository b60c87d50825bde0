#pragma once

// Where `fit` gets its batches. A batch depends on the seed, the epoch and its place in the epoch,
// and on nothing else. So it can be made ahead of its step, and a run can resume anywhere.

#include <cstdint>
#include <functional>
#include <span>

#include "ingot/data/batches.h"

namespace ingot {

struct DataSource {
  /// A step's arguments for `count` examples, from position `first` of one epoch's order. Calls
  /// come one at a time and in order, but need not start at 0.
  using Epoch = std::function<Tensors(std::int64_t first, std::int64_t count)>;

  /// The examples in an epoch.
  std::int64_t size = 0;
  /// Begins an epoch. The options' seed is that epoch's own.
  std::function<Epoch(const BatchOptions& options)> epoch;
  /// How many batches another thread keeps ready. With 0, each is made when it is needed.
  std::int64_t ahead = 4;
  /// Identifies the data, so that `fit` can refuse a checkpoint of other data, or ranks whose data
  /// differ. By default it takes the checksum of two batches.
  std::function<std::uint32_t()> checksum;
};

/// Each example once an epoch, in the order of `shuffled_batches`.
DataSource shuffled_source(const Dataset& examples);

/// The same order, but `load` makes each batch, ahead of its step: it may decode files, or augment.
/// `key` is the epoch's: with an example's row, it seeds whatever is random in that example.
DataSource shuffled_source(Dataset examples,
                           std::function<Tensors(const RowIds& rows, std::uint64_t key)> load);

/// Batches that `draw` makes from a seed, such as random windows of a text, or simulations. An
/// epoch is `size` examples. Each rank draws its part of a batch from a seed of its own.
DataSource sampled_source(std::int64_t size,
                          std::function<Tensors(std::int64_t count, std::uint64_t key)> draw);

/// The same, where each example is drawn alone from its key. So ranks get the very examples that
/// one process would.
DataSource keyed_source(std::int64_t size,
                        std::function<Tensors(std::span<const std::uint64_t> keys)> draw);

}  // namespace ingot

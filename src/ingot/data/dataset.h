#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ingot/data/column.h"

namespace ingot {

/// Examples: columns with one value for each example, such as texts and their labels.
class Dataset {
 public:
  Dataset() = default;
  /// Throws unless all columns have the same number of examples.
  Dataset(std::vector<Column> columns, const Site& site = Site::here());

  std::int64_t size() const { return columns_.empty() ? 0 : columns_[0].size(); }
  const std::vector<Column>& columns() const { return columns_; }
  /// The examples as one batch: a tensor for each plain column, and for each ragged one the padded
  /// sequences and their lengths.
  Tensors tensors() const;
  /// The same for the given examples. Those made on demand, such as augmented images, draw their
  /// random numbers from `key` and their row.
  Tensors batch(std::span<const std::int64_t> rows, std::uint64_t key = 0) const;

  /// The given examples, in that order: copied, or still on demand.
  Dataset select(std::span<const std::int64_t> rows) const;
  /// The examples from `begin` up to `end`, in the same memory.
  Dataset range(std::int64_t begin, std::int64_t end) const;

 private:
  std::vector<Column> columns_;
};

}  // namespace ingot

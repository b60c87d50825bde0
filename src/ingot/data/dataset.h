#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ingot/graph/tensor.h"

namespace ingot {

/// Examples in memory: tensors with one row for each example, such as images and their labels.
class Dataset {
 public:
  Dataset() = default;
  /// Throws unless all columns have the same number of rows.
  Dataset(const Tensors& columns, const Site& site = Site::here());

  std::int64_t size() const { return columns_.empty() ? 0 : columns_[0].dim(0).value(); }
  const Tensors& columns() const { return columns_; }

  /// The given examples, copied, in that order.
  Dataset select(std::span<const std::int64_t> rows) const;
  /// The examples from `begin` up to `end`, in the same memory.
  Dataset range(std::int64_t begin, std::int64_t end) const;

 private:
  Tensors columns_;
};

/// 0 to `count` - 1, in an order that `key` alone determines.
std::vector<std::int64_t> shuffled_rows(std::int64_t count, std::uint64_t key);

}  // namespace ingot

#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ingot/graph/tensor.h"

namespace ingot {

/// One value for each example, in host memory: a row of a tensor or, if the column is ragged, a
/// sequence of any length.
class Column {
 public:
  Column(const Tensor& rows, const Site& site = Site::here());

  std::int64_t size() const;
  bool is_ragged() const { return !starts_.empty(); }
  /// The rows; or the steps of all sequences, end to end.
  const Tensor& values() const { return values_; }
  /// The steps in one example. A plain row counts as one.
  std::int64_t length(std::int64_t row) const { return start(row + 1) - start(row); }
  /// The sizes of one row or step.
  std::vector<std::int64_t> step_shape() const;

  /// The given examples, copied, in that order.
  Column select(std::span<const std::int64_t> rows) const;
  /// The examples from `begin` up to `end`, in the same memory.
  Column range(std::int64_t begin, std::int64_t end) const;
  /// The same examples with other values, such as these in another dtype.
  Column with_values(const Tensor& values) const;

  /// The rows; or two tensors: the sequences as [examples, time, ...], padded with zeros, and their
  /// lengths as int64. Time is the longest length, and at least 1.
  Tensors tensors() const;

 private:
  friend Column ragged(const Tensor& steps, std::span<const std::int64_t> lengths,
                       const Site& site);

  std::int64_t start(std::int64_t row) const { return is_ragged() ? starts_[row] : row; }

  Tensor values_;
  std::vector<std::int64_t> starts_;  // one more than there are sequences
};

/// Sequences whose steps lie end to end along the first axis of `steps`.
Column ragged(const Tensor& steps, std::span<const std::int64_t> lengths,
              const Site& site = Site::here());
/// Sequences of [length, ...], alike but for their lengths.
Column ragged(const Tensors& sequences, const Site& site = Site::here());
/// Sequences of ids.
Column ragged(const std::vector<std::vector<std::int64_t>>& sequences);

}  // namespace ingot

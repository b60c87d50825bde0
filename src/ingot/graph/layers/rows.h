#pragma once

// A matrix that is zero but for a few rows, such as the gradient of an embedding.

#include <optional>
#include <tuple>

#include "ingot/graph/tensor.h"

namespace ingot {

/// A matrix of `count` rows, in which values[j] is added to row ids[j], in the order of j.
///
/// The number of entries is a size, and so cannot depend on the ids. An entry whose id is `count`
/// is therefore blank: it belongs to no row, and its values mean nothing. No op here checks ids;
/// any other that is out of range is blank too.
struct Rows {
  /// int64 [entries].
  Tensor ids;
  /// float32 or float64 [entries, width].
  Tensor values;
  Dim count;

  /// The parts of `x`, if `dense` made it.
  static std::optional<Rows> of(const Tensor& x);
  /// The matrix, as a tensor like any other. The rules in rewrite/rows.cc avoid writing it out.
  Tensor dense() const;

  /// The same matrix in min(entries, count) entries: each row once, ascending, and then blanks.
  Rows merged() const;
  /// The same ids with other values.
  Rows with(const Tensor& others) const { return {ids, others, count}; }

  /// bool [entries, 1]: which entries are not blank.
  Tensor present() const;
  /// The row of `table` for each entry; any row for a blank one.
  Tensor pick(const Tensor& table) const;
  /// If `pick` made this node, the ids of its entries; otherwise an empty tensor.
  static Tensor picked_with(const Node& gather);
  /// `table` with these rows in place of its own. The entries must be merged. As the new value of
  /// the variable `table`, it writes just those rows.
  Tensor put(const Tensor& table) const;
};

/// The attributes of rows and merge_rows.
struct RowCount {
  Dim count;
  auto fields() { return std::tie(count); }
};

}  // namespace ingot

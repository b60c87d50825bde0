#pragma once

#include <span>
#include <vector>

#include "ingot/cpu/runtime/kernel.h"

namespace ingot::cpu {

/// A view, for given sizes, read as a matrix. `row_axes` together make the rows. The other axes
/// make the columns, and must be evenly spaced in memory, as if they were one axis.
class MatrixView {
 public:
  MatrixView(const View& view, const Sizes& sizes, std::span<const int> row_axes,
             int last_column_axis);
  /// The last axis makes the columns.
  MatrixView(const View& view, const Sizes& sizes);

  Place place;
  DType dtype;
  std::int64_t column_stride = 1;

  /// In elements from `place`.
  std::int64_t offset(std::int64_t row, std::int64_t column) const {
    std::int64_t total = column * column_stride;
    for (const Axis& axis : inner_) {
      total += row % axis.size * axis.stride;
      row /= axis.size;
    }
    return total + row * outer_stride_;
  }

  /// Rows are evenly spaced in runs. These give the spacing, and the rest of the run from `row`.
  std::int64_t row_stride() const { return inner_.empty() ? outer_stride_ : inner_[0].stride; }
  std::int64_t run_from(std::int64_t row) const {
    return inner_.empty() ? INT64_MAX : inner_[0].size - row % inner_[0].size;
  }

 private:
  struct Axis {
    std::int64_t size;
    std::int64_t stride;
  };
  std::vector<Axis> inner_;  // innermost first
  std::int64_t outer_stride_ = 0;
};

}  // namespace ingot::cpu

#pragma once

// Running totals along an axis, and the differences that undo them.

#include <optional>

#include "ingot/graph/tensor.h"

namespace ingot {

struct CumulativeOptions {
  /// By default that of `x`, but int64 for integers and booleans.
  std::optional<DType> dtype;
  /// Start with the total of no elements, which makes the axis longer by one.
  bool include_initial = false;
};

/// Only a vector needs no axis. The error does not grow with the length.
Tensor cumulative_sum(const Operand& x, std::optional<int> axis = {},
                      CumulativeOptions options = {});
/// Its derivatives are right also where elements are zero.
Tensor cumulative_prod(const Operand& x, std::optional<int> axis = {},
                       CumulativeOptions options = {});

struct DiffOptions {
  int axis = -1;
  /// How many times to take differences.
  int n = 1;
  /// Joined to the ends of the axis first. A scalar stands for one element on every line.
  Tensor prepend;
  Tensor append;
};

/// x[i + 1] - x[i]; for booleans, whether they differ.
Tensor diff(const Operand& x, const DiffOptions& options = {});

}  // namespace ingot

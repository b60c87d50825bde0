#pragma once

// Sorting is stable, in either direction. NaN counts as the largest value.

#include "ingot/graph/tensor.h"

namespace ingot {

struct SortOptions {
  bool descending = false;
};

/// The int64 positions that sort `x` along an axis.
Tensor argsort(const Operand& x, int axis = -1, SortOptions options = {});
/// Each element's gradient goes back to where it came from.
Tensor sort(const Operand& x, int axis = -1, SortOptions options = {});

struct TopK {
  Tensor values;
  Tensor indices;
};

struct TopKOptions {
  bool largest = true;
};

/// The `k` largest elements along an axis, the largest first; or the smallest.
TopK top_k(const Operand& x, const Dim& k, int axis = -1, TopKOptions options = {});

}  // namespace ingot

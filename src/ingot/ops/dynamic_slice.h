#pragma once

#include "ingot/graph/tensor.h"

namespace ingot {

/// Python's `start:stop:step` with ends that are integer scalars, or empty for the ends of the
/// axis.
///
/// If the two differ by a fixed amount, as `i * b` and `(i + 1) * b` do, the slice follows them
/// from call to call. It is then an error for it to reach outside the axis, where NumPy would
/// shorten it. Other ends are read at once, and it is an error if they change.
struct DynamicSlice {
  Tensor start;
  Tensor stop;
  std::int64_t step = 1;

  /// The positions that this takes from an axis of the given size.
  Tensor positions(const Dim& size) const;
};

}  // namespace ingot

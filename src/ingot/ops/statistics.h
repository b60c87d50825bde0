#pragma once

// Reductions that are composed from those in reduction.h.

#include "ingot/ops/reduction.h"

namespace ingot {

struct SpreadOptions {
  /// Taken from the number of elements in the divisor: 1 gives the unbiased variance of a sample.
  double correction = 0;
  bool keepdims = false;
};

/// The mean is subtracted first, so a large one costs no accuracy.
Tensor var(const Operand& x, const Over& axes = {}, SpreadOptions options = {});
/// The root of `var`. Where it is 0, so is its gradient.
Tensor std(const Operand& x, const Over& axes = {}, SpreadOptions options = {});

/// Whether no element is zero. True if there are none.
Tensor all(const Operand& x, const Over& axes = {}, ReduceOptions options = {});
/// Whether some element is not zero.
Tensor any(const Operand& x, const Over& axes = {}, ReduceOptions options = {});

}  // namespace ingot

#pragma once

// What 1-bit gradients still owe a parameter is each rank's own, and a checkpoint holds them all.

#include "ingot/graph/variable.h"

namespace ingot {

/// On rank 0, all ranks' values, stacked on a new first axis.
Tensor collect_residual(const Variable& residual);

/// The reverse, from rank 0's `stacked`. If that is from another number of ranks, each gets an
/// equal part of the sum, which is what counts. If it is missing or does not fit, they get zeros.
void deal_residual(const Tensor& stacked, const Variable& residual);

}  // namespace ingot

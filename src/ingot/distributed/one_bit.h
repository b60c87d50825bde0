#pragma once

// Sums that travel as one bit for each value (Seide et al., "1-bit stochastic gradient descent",
// 2014).

#include <memory>

#include "ingot/base/communicator.h"
#include "ingot/graph/tensor.h"

namespace ingot::distributed {

struct RoughSums {
  /// The same on every rank.
  Tensors sums;
  /// This rank's quantization errors. The exact sums are `sums` plus the errors of all ranks.
  Tensors errors;
};

/// A tensor is cut into groups of 512 values. Each travels as its signs, the mean of its positive
/// values and the mean of the others.
///
/// Each rank receives one stripe of the groups from all others, adds its own exact values, and
/// sends the sum to everyone, quantized again. So what a rank sends does not grow with the number
/// of ranks.
RoughSums sum_in_one_bit(const Tensors& tensors, const std::shared_ptr<Communicator>& ranks);

}  // namespace ingot::distributed

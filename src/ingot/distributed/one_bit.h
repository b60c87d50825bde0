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
  /// This rank's part of what they lack. All ranks' errors and the rough sum make the exact one.
  Tensors errors;
};

/// A tensor is cut into groups of 512 values. Each travels as its signs, the mean of its positive
/// values and the mean of the others.
///
/// Every rank collects one stripe of the groups from the others, adds its own exact values, and
/// sends everyone the sum in the same code. So what a rank sends does not grow with the ranks.
RoughSums sum_in_one_bit(const Tensors& tensors, const std::shared_ptr<Communicator>& ranks);

}  // namespace ingot::distributed

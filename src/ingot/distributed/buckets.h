#pragma once

// Gradient bucketing: many small tensors are summed over the ranks in a few large transfers.

#include <memory>
#include <vector>

#include "ingot/base/communicator.h"
#include "ingot/graph/tensor.h"

namespace ingot::distributed {

/// The indices of some tensors of one dtype, which are sent in one transfer.
using Bucket = std::vector<std::size_t>;

/// Groups tensors of fixed sizes, given in the order in which the step computes them. Buckets are
/// ordered by their last tensors. A tensor large enough to fill a bucket gets its own, which saves
/// copying it.
std::vector<Bucket> fill_buckets(const Tensors& tensors, int ranks);

/// Sums each tensor over the ranks. They must be float32 or float64.
Tensors sum_in_buckets(const Tensors& tensors, const std::shared_ptr<Communicator>& ranks);

}  // namespace ingot::distributed

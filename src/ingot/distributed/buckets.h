#pragma once

// Summing many tensors over the ranks in a few transfers.

#include <memory>
#include <vector>

#include "ingot/base/communicator.h"
#include "ingot/graph/tensor.h"

namespace ingot::distributed {

/// The places of some tensors of one dtype, which travel together.
using Bucket = std::vector<std::size_t>;

/// For tensors of fixed sizes, in the order in which they become known. A bucket comes when its
/// last tensor does. A tensor that would fill one has it to itself, and so need not be copied.
std::vector<Bucket> fill_buckets(const Tensors& tensors, int ranks);

/// The sum of each over the ranks. They are float32 or float64.
Tensors sum_in_buckets(const Tensors& tensors, const std::shared_ptr<Communicator>& ranks);

}  // namespace ingot::distributed

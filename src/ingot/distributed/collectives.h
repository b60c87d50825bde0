#pragma once

// Collectives for a hand-written step. Every rank must call a compiled function that holds them,
// with equal shapes in each. Their gradients are those of the sum of all ranks' costs.
//
// Without `ranks`, they are among all processes of the job. In a single process they do not
// communicate, and their results can be read like any others.

#include <cstdint>
#include <memory>

#include "ingot/distributed/group.h"
#include "ingot/graph/tensor.h"

namespace ingot::distributed {

enum class Combine : std::uint8_t { sum, mean, max };

/// Each element combined with the same element on the other ranks, in the dtype that `sum`, `mean`
/// or `max` would give. All ranks get the same bits.
Tensor all_reduce(const Operand& x, Combine combine = Combine::sum,
                  std::shared_ptr<Communicator> ranks = {});

/// The `x` of all ranks, joined in their order along the first axis.
Tensor all_gather(const Operand& x, std::shared_ptr<Communicator> ranks = {});

/// The `x` of rank `root`.
Tensor broadcast(const Operand& x, int root = 0, std::shared_ptr<Communicator> ranks = {});

}  // namespace ingot::distributed

#pragma once

// Ranks average their losses and gradients, weighted by their shares of the batch. That is right
// for a mean. A sum over a rank's examples must first be scaled up to the size of the whole batch.

#include "ingot/graph/tensor.h"

namespace ingot::optim {

/// The scalar `x`, with a `Mark::batch_ratio` on each term that grows or shrinks with the batch,
/// which is the first axis of its inputs. If there is no such term, it is `x` itself.
Tensor for_whole_batch(const Tensor& x);

}  // namespace ingot::optim

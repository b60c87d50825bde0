#pragma once

// What `fit` takes to be the same on all ranks, compared by digests. These are meetings, which
// throw on all ranks, and cost a process that is alone nothing.

#include <vector>

#include "ingot/data/dataset.h"
#include "ingot/graph/variable.h"

namespace ingot {

/// Of a large column it reads a sample, and of one on demand nothing.
void check_same_examples(const Dataset& examples);

/// `step` is for the message.
void check_same_values(const std::vector<Variable>& variables, std::int64_t step);

}  // namespace ingot

#pragma once

// What a scan does in the steps beyond an example's length.

#include "ingot/graph/loops/loop.h"

namespace ingot {

/// Makes each example of a finished loop keep its carries and output zeros beyond its length, and
/// keeps those steps out of every gradient.
void stop_at_lengths(Loop& loop, const Tensor& lengths);

/// Whether it is a `where` that drops a padded step which is known to be finite, with its
/// derivatives. The zero that it sends back then needs no mask to stay zero.
bool skips_padded_step(const Node& node);

}  // namespace ingot

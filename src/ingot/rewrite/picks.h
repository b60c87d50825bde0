#pragma once

#include "ingot/graph/tensor.h"

namespace ingot {

/// result[b, f] = the first largest x[b, t, f] over t. This is the spelling that the rule
/// `picked_product` looks for. With no t at all, the result means nothing.
Tensor pick_largest(const Tensor& x);

}  // namespace ingot

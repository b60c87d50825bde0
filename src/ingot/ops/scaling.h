#pragma once

#include "ingot/graph/movement.h"
#include "ingot/graph/tensor.h"

namespace ingot {

/// A power of two for each line of `x` along `axes`, which stay with size 1. Multiplying by it is
/// exact, and keeps the line's sums and squares from overflowing or underflowing. It has no
/// gradient. `x` is float32 or float64.
Tensor unit_scale(const Tensor& x, const Axes& axes);

/// The root of a sum of squares, with a gradient of 0 where that is 0. It selects nothing, so an
/// infinite derivative beneath it still gives NaN.
Tensor root_of_squares(const Tensor& total);

}  // namespace ingot

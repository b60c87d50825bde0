#pragma once

// Fused primitives in terms of others, for a back end that has no kernel for them.

#include "ingot/graph/tensor.h"

namespace ingot {

Tensor composed_cholesky_pullback(const Tensor& l, const Tensor& g);

/// A `rows` node as merged rows, put into zeros.
Tensor composed_rows(const Node& rows);

}  // namespace ingot

#pragma once

// For gradients on their way to `Optimizer::descend`. An embedding's gradient stays a list of rows
// through each of these.

#include "ingot/graph/tensor.h"

namespace ingot::optim {

/// The Euclidean length of all the tensors' elements together.
Tensor global_norm(const Tensors& tensors, const Site& site = Site::here());

/// The tensors, scaled by one factor so that their global norm is at most `limit`.
Tensors clip_by_norm(const Tensors& tensors, double limit, const Site& site = Site::here());

/// `x`, with each x[i] scaled so that its norm is at most `limit`.
Tensor clip_rows_by_norm(const Tensor& x, double limit);

/// The tensors, with each element limited to [-limit, limit].
Tensors clip_by_value(const Tensors& tensors, double limit, const Site& site = Site::here());

}  // namespace ingot::optim

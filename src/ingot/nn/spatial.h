#pragma once

// What the layers over [batch, spatial..., channels] share. For the library's own functions.

#include <string_view>

#include "ingot/graph/tensor.h"

namespace ingot::nn {

/// How many axes lie between the batch and the channels. Throws, naming `function`, unless `x` is
/// floats with one to three of them.
int spatial_rank(std::string_view function, const Tensor& x);

/// Throws, naming `function`, unless `sizes` has one for each spatial axis of `x`, or one for all.
/// Returns one for each.
Shape spatial_sizes(std::string_view function, const Tensor& x, const Shape& sizes);

/// `values`, a vector, along `axis` of a tensor of this rank whose other sizes are 1.
Tensor along_axis(const Tensor& values, int axis, int rank);

/// `lengths` as int64 [batch, 1, ...], in the rank of `x`. One that does not fit the spatial axis
/// `axis` fails the call.
Tensor lengths_along(std::string_view function, const Tensor& x, const Tensor& lengths, int axis);

/// True where `x` is not padding, given such lengths. It broadcasts to `x`.
Tensor before_ends(const Tensor& x, const Tensor& lengths, int axis);

}  // namespace ingot::nn

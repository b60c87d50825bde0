#pragma once

// What the layers over [batch, spatial..., channels] share. For the library's own functions.

#include <span>
#include <string_view>

#include "ingot/graph/tensor.h"

namespace ingot::nn {

/// How many axes lie between the batch and the channels. Throws, naming `function`, unless `x` is
/// floats with one to three of them.
int spatial_rank(std::string_view function, const Tensor& x);

/// Throws, naming `function`, unless `sizes` has one for each spatial axis of `x`, or one for all.
/// Returns one for each.
Shape spatial_sizes(std::string_view function, const Tensor& x, const Shape& sizes);

/// One option of a window: a number for all spatial axes, or one for each.
struct WindowOption {
  std::string_view name;
  std::span<const std::int64_t> numbers;
  std::int64_t least;
};

/// Throws, naming `function` and the option, unless each suits `rank` spatial axes.
void check_window(std::string_view function, int rank, const std::vector<WindowOption>& options);

/// Where there is no input to tell: how many spatial axes the options and `length_axis` need.
int implied_rank(std::string_view function, const std::vector<WindowOption>& options,
                 int length_axis);

/// `lengths` as int64. Throws, naming `function`, unless they are integers.
Tensor integer_lengths(std::string_view function, const Tensor& lengths);

/// `values`, a vector, along `axis` of a tensor of this rank whose other sizes are 1.
Tensor along_axis(const Tensor& values, int axis, int rank);

/// `lengths` as int64 [batch, 1, ...], in the rank of `x`. One that does not fit the spatial axis
/// `axis` fails the call.
Tensor lengths_along(std::string_view function, const Tensor& x, const Tensor& lengths, int axis);

/// True where `x` is not padding, given such lengths. It broadcasts to `x`.
Tensor before_ends(const Tensor& x, const Tensor& lengths, int axis);

}  // namespace ingot::nn

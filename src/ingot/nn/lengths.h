#pragma once

// Internal helpers for the layers that take padded batches [batch, time, ...].

#include <string_view>

#include "ingot/graph/tensor.h"

namespace ingot::nn {

/// Throws, naming `function`, unless `x` is floats of [batch, time, features].
void check_sequences(std::string_view function, const Tensor& x);

/// The lengths of the rows of `x`, as int64 [batch]. One that does not fit axis 1 fails the call.
/// Errors name `function` and call the argument `name`.
Tensor checked_lengths(std::string_view function, const Tensor& x, const Tensor& lengths,
                       std::string_view name = "lengths");

/// True at the steps of `x` that are not padding: [batch, time], and 1 along any further axes.
Tensor within_lengths(const Tensor& x, const Tensor& lengths);

}  // namespace ingot::nn

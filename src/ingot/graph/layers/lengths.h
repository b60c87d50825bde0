#pragma once

// The lengths of a batch of sequences that are padded at the end.

#include <string_view>

#include "ingot/graph/tensor.h"

namespace ingot {

/// `lengths` as int64 [batch]. One that is negative or above `steps` fails the call. Errors name
/// `function` and call the argument `name`.
Tensor checked_lengths(std::string_view function, const Tensor& lengths, const Dim& batch,
                       const Dim& steps, std::string_view name = "lengths");

/// True at the steps that are not padding: [steps, batch] or [batch, steps], by `time_axis`.
Tensor live_steps(const Tensor& lengths, const Dim& steps, int time_axis);

}  // namespace ingot

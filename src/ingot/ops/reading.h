#pragma once

// What a function can learn of its arguments while the graph is being built. For the library's own
// functions.

#include <string_view>

#include "ingot/graph/tensor.h"

namespace ingot {

/// The value of `x`, for a function whose result's shape depends on it. Throws, naming `function`,
/// if it has none yet.
Tensor read_now(std::string_view function, const Tensor& x);

/// The size that an integer scalar stands for. A named size stays one.
Dim read_size(std::string_view function, const Tensor& x);

}  // namespace ingot

#pragma once

// For the library's own layers.

#include <cmath>

#include "ingot/nn/initializers.h"

namespace ingot::nn {

/// `given`, or if that is empty, PyTorch's default: uniform within 1 / sqrt(fan_in).
inline Initializer or_default(const Initializer& given, const Dim& fan_in) {
  const double bound = 1 / std::sqrt(static_cast<double>(max(fan_in, 1).value()));
  return given ? given : init::uniform(-bound, bound);
}

}  // namespace ingot::nn

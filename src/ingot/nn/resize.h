#pragma once

// Resizing the 1, 2 or 3 spatial axes of [batch, spatial..., channels].

#include "ingot/graph/tensor.h"

namespace ingot::nn {

enum class Interpolation : std::uint8_t {
  nearest,  // output i of m, along an axis of n, is element floor(i * n / m)
  linear,   // along each axis: bilinear for images. Shrinking does not blur first.
};

struct ResizeOptions {
  Interpolation mode = Interpolation::nearest;
  /// For `linear`: the centres of the first and last pixels coincide, and not their outer edges.
  bool align_corners = false;
};

/// Resizes to the given sizes: one for each spatial axis, or one for all.
Tensor resize(const Operand& x, const Shape& sizes, ResizeOptions options = {});

/// Multiplies each spatial size by `factor`.
Tensor upsample(const Operand& x, std::int64_t factor, ResizeOptions options = {});

}  // namespace ingot::nn

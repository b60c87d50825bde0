#pragma once

// Pooling over 1, 2 or 3 spatial axes, of [batch, spatial..., channels].
//
// A maximum is NaN if any element is. Of equal maxima, the first in row-major order gets the whole
// gradient.

#include <optional>

#include "ingot/nn/convolution.h"

namespace ingot::nn {

struct PoolOptions {
  /// By default, the size of the window.
  std::optional<PerAxis> stride;
  /// Added at both ends, and at most half a window. `max_pool` ignores it.
  PerAxis padding = 0;
  PerAxis dilation = 1;
  /// Keeps a last window that hangs over the end, unless it starts in the padding.
  bool ceil_mode = false;
  /// Whether an average counts the padding as zeros. It never counts the overhang of `ceil_mode`.
  bool count_include_pad = true;
  /// Integers [batch]: where each example ends along axis `length_axis`. Each example is pooled as
  /// if it were alone, and its outputs are padded with zeros.
  Tensor lengths;
  int length_axis = 1;
};

Tensor max_pool(const Operand& x, const PerAxis& size, const PoolOptions& options = {});
Tensor avg_pool(const Operand& x, const PerAxis& size, const PoolOptions& options = {});

/// How many outputs along `length_axis` belong to examples of these lengths; the rest are padding.
/// An example that is too short for one window has none.
Tensor pool_lengths(const Operand& lengths, const PerAxis& size, const PoolOptions& options = {});

struct GlobalPoolOptions {
  /// As in `PoolOptions`. An empty example gives zeros.
  Tensor lengths;
  int length_axis = 1;
};

/// Over all spatial axes: the result is [batch, channels].
Tensor global_max_pool(const Operand& x, const GlobalPoolOptions& options = {});
Tensor global_avg_pool(const Operand& x, const GlobalPoolOptions& options = {});

/// Pools to the given sizes: one for each spatial axis, or one for all. Output i of m, along an
/// axis of n, covers the elements from floor(i * n / m) up to but excluding ceil((i + 1) * n / m).
Tensor adaptive_max_pool(const Operand& x, const Shape& sizes);
Tensor adaptive_avg_pool(const Operand& x, const Shape& sizes);

}  // namespace ingot::nn

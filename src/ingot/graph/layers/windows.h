#pragma once

// The primitives under convolution over one axis, and under its gradient through a maximum.

#include <tuple>

#include "ingot/graph/tensor.h"

namespace ingot::prim {

struct Window {
  std::int64_t size = 1;
  /// From one window to the next, and from one element of a window to the next.
  std::int64_t step = 1;
  std::int64_t dilation = 1;

  std::int64_t span() const { return (size - 1) * dilation + 1; }
};

/// Replaces an axis by two, [count, size]: element (i, j) is i * step + j * dilation of the axis.
/// The windows may overlap, and nothing is copied.
Tensor windows(const Tensor& x, int axis, const Dim& count, const Window& window);
struct Windows {
  int axis = 0;
  Window window;
  Dim count;
  auto fields() { return std::tie(axis, window.size, window.step, window.dilation, count); }
};

/// result[b, f] = the sum over i of x[b, starts[b, f] + i] * filters[f, i], for int64 starts that
/// keep within x. Its gradients pass over the (b, f) whose seed is zero.
Tensor picked_product(const Tensor& x, const Tensor& filters, const Tensor& starts);
struct PickedBackward {
  bool of_filters = false;  // whether it is the gradient of the filters, or of x
  auto fields() { return std::tie(of_filters); }
};

}  // namespace ingot::prim

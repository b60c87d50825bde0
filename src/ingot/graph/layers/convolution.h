#pragma once

// Convolution over 1, 2 or 3 spatial axes. Three dense tensors take part:
//
//   x  [batch, input..., groups * C]
//   w  [groups * F, C, size...]
//   y  [batch, output..., groups * F]
//
// Along each spatial axis, tap k of output o reads input i = o * stride + k * dilation - before, if
// that exists. The sum of x[b, i, g * C + c] * w[g * F + f, c, k] * y[b, o, g * F + f] over all
// such pairs is linear in each tensor, and each primitive is its derivative against one of them:
//
//   op                  operands  result
//   convolution         x, w      y
//   convolution_input   y, w      x        (the transposed convolution)
//   convolution_filter  x, y      w
//
// So each one's gradients are the other two. The extents of inputs and outputs are independent, and
// may be 0. An element with no terms in its sum is zero.
//
// `ints` is {groups, stride..., dilation...}, and `dims` {before..., the result's spatial
// sizes...}.

#include <vector>

#include "ingot/graph/layers/windows.h"
#include "ingot/graph/node.h"

namespace ingot::prim {

struct Convolution {
  struct Axis {
    Dim input;
    Dim output;
    Window window;
    /// The zeros before the input; never negative.
    Dim before;
  };

  Dim batch;
  std::vector<Axis> axes;
  std::int64_t groups = 1;
  /// C and F: those of one group.
  Dim channels;
  Dim filters;

  Shape x_shape() const;
  Shape w_shape() const;
  Shape y_shape() const;
  /// The size of one filter along all spatial axes together.
  std::int64_t taps() const;
};

inline bool is_convolution(Op op) {
  return op == Op::convolution || op == Op::convolution_input || op == Op::convolution_filter;
}

/// What a node of any of the three computes.
Convolution convolution_of(const Node& node);

/// The operands must have the shapes that `geometry` gives them.
Tensor convolution(const Tensor& x, const Tensor& w, const Convolution& geometry);
Tensor convolution_input(const Tensor& y, const Tensor& w, const Convolution& geometry);
Tensor convolution_filter(const Tensor& x, const Tensor& y, const Convolution& geometry);

}  // namespace ingot::prim

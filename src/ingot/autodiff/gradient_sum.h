#pragma once

#include "ingot/graph/tensor.h"

namespace ingot {

/// The gradients that reach one tensor. Those of its slices are put side by side: padding each with
/// zeros and adding them would cost the whole tensor for every slice.
class GradientSum {
 public:
  explicit GradientSum(Shape shape) : shape_(std::move(shape)) {}

  void add(const Tensor& gradient);
  Tensor total();

 private:
  void add_whole(const Tensor& gradient);

  Shape shape_;
  Tensor total_;
  /// unslice nodes that are not yet in the total.
  Tensors pieces_;
};

}  // namespace ingot

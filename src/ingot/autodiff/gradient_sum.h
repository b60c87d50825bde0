#pragma once

#include "ingot/autodiff/masked.h"
#include "ingot/graph/node.h"

namespace ingot {

/// Accumulates the gradients that reach one tensor. Gradients of its slices are concatenated, since
/// padding each with zeros and adding it would cost a pass over the whole tensor per slice.
class GradientSum {
 public:
  explicit GradientSum(Type type) : type_(std::move(type)) {}

  void add(const Masked& gradient);
  Masked total();

 private:
  void add_whole(const Masked& gradient);

  Type type_;
  /// 16-bit floats are added up in float32.
  Masked total_;
  /// Gradients whose values are unslice nodes, and that are not yet in the total.
  std::vector<Masked> pieces_;
};

}  // namespace ingot

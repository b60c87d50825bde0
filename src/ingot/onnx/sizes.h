#pragma once

// Exporters compute shapes with ordinary operators: Shape, then Gather, Concat, Mul, Where and so
// on. Their rules build ordinary nodes too. Here those nodes are read back as expressions of named
// dimensions, so that one graph serves every size.

#include <optional>

#include "ingot/graph/walk.h"

namespace ingot::onnx {

/// The elements of small tensors of whole numbers that sizes and constants decide.
class KnownSizes {
 public:
  /// In row-major order; nothing for any other tensor.
  std::optional<Shape> of(const Tensor& x);
  /// The same value, and if it is known, without the nodes that computed it.
  Tensor simplified(const Tensor& x);

 private:
  std::optional<Shape> compute(const NodePtr& node) const;

  ById<std::optional<Shape>> known_;
};

/// A tensor with these elements.
Tensor from_sizes(const Shape& elements, const Shape& shape, DType dtype = int64);

/// 1 where `a` is less than `b`, and otherwise 0.
Dim is_less(const Dim& a, const Dim& b);

/// Throws if the expressions, or their product, have grown too long to work with.
void check_brevity(const Shape& sizes);

}  // namespace ingot::onnx

#pragma once

// The primitives that ops/ wraps. These take exact types: they neither broadcast nor promote.

#include <string_view>

#include "ingot/graph/movement.h"
#include "ingot/graph/node.h"

namespace ingot::prim {

/// Combines the elements along sorted `axes`, which stay with size 1. `combine` is add, multiply,
/// maximum or minimum.
Tensor reduce(Op combine, const Tensor& x, const Axes& axes);
/// The `combine` of a reduce node.
Op combiner(const Attributes& reduce);
/// The position of the first largest element along `axis`, which stays with size 1. NaN is largest.
Tensor argmax(const Tensor& x, int axis);
/// `op` is softmax, log_softmax or logsumexp (whose axis stays with size 1). Where all of a row is
/// -inf, they give 0, -inf and -inf.
Tensor softmax(Op op, const Tensor& x, int axis);

/// [..., m, k] times [..., k, n] with equal leading sizes, or times one [k, n].
Tensor matmul(const Tensor& a, const Tensor& b);

/// 0, 1, ..., count - 1 as int64.
Tensor iota(const Dim& count);

struct Lookup {
  /// The function that a bad index is reported in the name of.
  std::string_view function;
  /// Whether negative indices count from the end, or are errors.
  bool wrap = false;
};

/// result[b, j, :] = x[b, indices[b, j], :], for int64 indices.
Tensor gather(const Tensor& x, const Tensor& indices, const Lookup& lookup);
/// `x` with values[b, j, :] added to x[b, indices[b, j], :], in the order of j.
Tensor scatter_add(const Tensor& x, const Tensor& indices, const Tensor& values,
                   const Lookup& lookup);

/// Uniform on [0, 1). `state` is int64 [seed, step, first example], and `iteration` an int64
/// scalar. An element depends on those, on `stream`, on its index along axis 0 (the example) and on
/// its position within the example; never on the number of examples.
Tensor random(const Tensor& state, const Tensor& iteration, std::uint64_t stream, Shape shape,
              DType dtype);

}  // namespace ingot::prim

#include "ingot/ops/products.h"

#include "ingot/base/format.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/prim.h"
#include "ingot/ops/manipulation.h"
#include "ingot/ops/reduction.h"

namespace ingot {

Tensor matmul(const Operand& a, const Operand& b) {
  if (a.rank() == 0 || b.rank() == 0) {
    throw Error(fmt::format("matmul: an operand is a scalar: {} times {}.", a.shape(), b.shape()),
                "Use * to scale.");
  }
  if (a.rank() == 1 || b.rank() == 1) {
    const Dim gap = a.dim(-1) - b.dim(b.rank() == 1 ? 0 : -2);
    if (gap.is_constant() && gap != 0) {
      fail("matmul: the inner sizes differ: {} times {}.", a.shape(), b.shape());
    }
    return b.rank() == 1 ? squeeze(matmul(a, expand_dims(b, 1)), -1)
                         : squeeze(matmul(expand_dims(a, 0), b), -2);
  }

  const DType dtype = promote(a.dtype(), b.dtype());
  const DType working = is_floating(dtype) ? promote(dtype, float32) : float64;
  const auto batch_of = [](const Tensor& x) {
    return Shape(x.shape().begin(), x.shape().end() - 2);
  };
  const Shape batch = broadcast_shapes("matmul", batch_of(a), batch_of(b));
  const auto batched = [&](const Tensor& x) {
    Shape shape = batch;
    shape.insert(shape.end(), x.shape().end() - 2, x.shape().end());
    return broadcast_to(astype(x, working), shape);
  };
  const Tensor product = prim::matmul(batched(a), b.rank() == 2 ? astype(b, working) : batched(b));
  if (is_floating(dtype)) return astype(product, dtype);
  // Integers must stay exact, so for them the product above has only checked the shapes.
  return astype(sum(expand_dims(a, -1) * expand_dims(b, -3), -2), dtype);
}

}  // namespace ingot

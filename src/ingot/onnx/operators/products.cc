#include "ingot/ops/products.h"

#include "ingot/base/format.h"
#include "ingot/graph/elementwise.h"
#include "ingot/onnx/operators/layers.h"
#include "ingot/onnx/operators/precision.h"
#include "ingot/ops/linalg.h"

namespace ingot::onnx {
namespace {

Outputs gemm(const Call& call) {
  if (call[1].rank() != 2) fail("expected a matrix as input 1, got {}.", call[1].shape());
  const auto factor = [&](int input, std::string_view transposed) {
    const Tensor& x = call[input];
    const Tensor wide = astype(x, is_floating(x.dtype()) ? working_type(x.dtype()) : x.dtype());
    return call.flag(transposed) && x.rank() > 1 ? matrix_transpose(wide) : wide;
  };
  // A scale of 1 must leave integers as they are.
  const auto times = [](double scale, const Tensor& x) { return scale == 1 ? x : scale * x; };
  Tensor y = times(call.real("alpha", 1), matmul(factor(0, "transA"), factor(1, "transB")));
  const double beta = call.real("beta", 1);
  if (const Tensor c = call.optional(2); c.defined() && beta != 0)
    y = y + broadcast_to(times(beta, astype(c, y.dtype())), y.shape());
  return astype(y, call[0].dtype());
}

}  // namespace

Operators product_operators() {
  return {
      {"Gemm", gemm},
      {"MatMul",
       [](const Call& call) {
         return astype(matmul(unrounded(call[0]), unrounded(call[1])), call[0].dtype());
       }},
      {"Einsum", [](const Call& call) { return einsum(call.text("equation"), call.inputs()); }},
      {"Det", [](const Call& call) { return astype(linalg::det(call[0]), call[0].dtype()); }},
  };
}

}  // namespace ingot::onnx

#pragma once

#include "ingot/graph/elementwise.h"
#include "ingot/graph/node.h"

namespace ingot::onnx {

/// `x` in the type that it is computed in. If it is a narrow float that was just rounded from that
/// type, the rounding is skipped: a chain such as Exp, ReduceSum, Log then rounds once, at its end.
inline Tensor unrounded(const Tensor& x) {
  if (!is_floating(x.dtype())) return x;
  const DType wide = working_type(x.dtype());
  const Node& node = x.node();
  return node.op == Op::cast && node.operands[0].dtype() == wide ? node.operands[0]
                                                                 : astype(x, wide);
}

}  // namespace ingot::onnx

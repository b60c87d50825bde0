#include "ingot/ops/special.h"

#include "ingot/base/format.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/promotion.h"

namespace ingot {

Tensor lgamma(const Operand& x) { return promoting::real(Op::lgamma, x); }

Tensor digamma(const Operand& x) { return polygamma(0, x); }

Tensor polygamma(int order, const Operand& x) {
  if (order < 0 || order > 100) fail("polygamma: expected an order from 0 to 100, got {}.", order);
  return promoting::binary(Op::polygamma, order, x, floating_type(x.dtype()));
}

Tensor log_ndtr(const Operand& x) { return promoting::real(Op::log_ndtr, x); }

Tensor xlogy(const Operand& x, const Operand& y) {
  const DType dtype = promoting::real_type(x, y);
  const Tensor argument = astype(y, dtype);
  return where(y != y, argument, chain(astype(x, dtype), log(argument)));
}

}  // namespace ingot

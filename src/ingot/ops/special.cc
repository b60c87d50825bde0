#include "ingot/ops/special.h"

#include "ingot/base/format.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/node.h"
#include "ingot/graph/promotion.h"

namespace ingot {

using promoting::as_real;

Tensor lgamma(const Operand& x) { return make(Op::lgamma, {as_real(x)}); }

Tensor digamma(const Operand& x) { return polygamma(0, x); }

Tensor polygamma(int order, const Operand& x) {
  if (order < 0 || order > 100) fail("polygamma: expected an order from 0 to 100, got {}.", order);
  return promoting::binary(Op::polygamma, order, as_real(x));
}

Tensor log_ndtr(const Operand& x) { return make(Op::log_ndtr, {as_real(x)}); }

Tensor xlogy(const Operand& x, const Operand& y) {
  const DType common = result_type(x, y);
  const DType dtype = is_floating(common) ? common : working_type(common);
  const Tensor argument = astype(y, dtype);
  return where(y != y, argument, multiply_no_nan(astype(x, dtype), log(argument)));
}

}  // namespace ingot

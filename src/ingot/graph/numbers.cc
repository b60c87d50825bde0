#include "ingot/graph/numbers.h"

#include "ingot/base/format.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/node.h"

namespace ingot {

Tensor number_as(std::string_view function, const Operand& number, DType dtype) {
  const Scalar& value = number.node().attributes.value;
  if (number.node().op == Op::constant && !is_floating(dtype) &&
      value.astype(dtype).real() != value.real()) {
    throw Error(fmt::format("{}: the number {} does not fit in {}.", function, value, dtype),
                "Use a wider dtype; astype() converts a tensor.");
  }
  return astype(number, dtype);
}

}  // namespace ingot

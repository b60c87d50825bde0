#include "ingot/graph/lambda.h"

#include "ingot/base/format.h"
#include "ingot/graph/elementwise.h"

namespace ingot {

Tensors Lambda::call(const Tensors& arguments, const Site& site) const {
  const SiteScope scope(site);
  if (!defined()) fail("This Lambda is empty: it was declared but never given a function.");
  return function_(arguments);
}

void Lambda::expect(const Tensors& arguments, std::size_t count) {
  if (arguments.size() != count)
    fail("A lambda of {} tensors was given {}.", count, arguments.size());
}

Tensor Lambda::beside(const Operand& first, const Operand& other) {
  return other.weak() ? astype(other, result_type(first, other)) : Tensor(other);
}

Tensor Lambda::only(const Tensors& results) {
  if (results.size() != 1) {
    throw Error(fmt::format("Expected one result, got {}.", results.size()),
                "call() returns them all.");
  }
  return results[0];
}

}  // namespace ingot

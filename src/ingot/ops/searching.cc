#include "ingot/ops/searching.h"

#include "ingot/base/format.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/primitives/prim.h"
#include "ingot/ops/cumulative.h"
#include "ingot/ops/indexing.h"
#include "ingot/ops/reading.h"
#include "ingot/ops/sorting.h"
#include "ingot/ops/subscript.h"

namespace ingot {

Tensors nonzero(const Operand& x) {
  if (x.rank() == 0) fail("nonzero: expected one or more axes, got a scalar.");
  const Snapshot mask("nonzero", astype(x, bool_));
  const std::span<const std::byte> flags = mask.value().bytes();
  std::vector<std::int64_t> rest;
  for (std::int64_t i = 0; i < std::ssize(flags); ++i) {
    if (flags[i] != std::byte{0}) rest.push_back(i);
  }
  Tensors positions(x.rank());
  std::vector<std::int64_t> along(rest.size());
  for (int axis = x.rank() - 1; axis > 0; --axis) {
    const std::int64_t size = x.dim(axis).value();
    for (std::size_t i = 0; i < rest.size(); ++i) {
      along[i] = rest[i] % size;
      rest[i] /= size;
    }
    positions[axis] = mask.guard(asarray(along));
  }
  positions[0] = mask.guard(asarray(rest));
  return positions;
}

Tensor count_nonzero(const Operand& x, const Over& axes, ReduceOptions options) {
  return sum(astype(x, bool_), axes.resolve("count_nonzero", x.rank()), options);
}

Tensor searchsorted(const Operand& sorted, const Operand& values, const SearchOptions& options) {
  // A number that the vector's dtype cannot hold still has a place in it.
  DType dtype = result_type(sorted, values);
  if (const Scalar& number = values.node().attributes.value;
      values.weak() &&
      (values.node().op == Op::size || number.astype(dtype).real() != number.real())) {
    dtype = is_floating(dtype) ? float64 : int64;
  }
  const Tensor ascending = options.sorter.defined() ? take(sorted, options.sorter) : Tensor(sorted);
  return prim::searchsorted(astype(ascending, dtype), astype(values, dtype), options.right);
}

Unique unique_all(const Operand& x) {
  const Tensor flat = reshape(x, {x.size()});
  const Snapshot snapshot("unique", flat);
  const Tensor& known = snapshot.value();
  const Tensor order = eval(argsort(known));
  const Tensor sorted = take(known, order);
  const Tensor changes = slice(sorted, 0, {.start = 1}) != slice(sorted, 0, {.stop = -1});
  const Tensor is_first = eval(concat({ones({min(x.size(), 1)}, bool_), changes}));
  const Tensor starts = nonzero(is_first)[0];
  const Tensor indices = snapshot.guard(take(order, starts));
  const Tensor places = set_at(zeros_like(order), {order}, cumulative_sum(is_first) - 1);
  return {.values = take(flat, indices),
          .indices = indices,
          .inverse_indices = snapshot.guard(reshape(places, x.shape())),
          .counts = snapshot.guard(diff(starts, {.append = size_value(x.size())}))};
}

Tensor unique_values(const Operand& x) { return unique_all(x).values; }

}  // namespace ingot

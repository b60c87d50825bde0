#include "ingot/nn/lengths.h"

#include "ingot/base/format.h"
#include "ingot/graph/checks.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/prim.h"
#include "ingot/ops/reading.h"

namespace ingot::nn {

void check_sequences(std::string_view function, const Tensor& x) {
  if (x.rank() != 3 || !is_floating(x.dtype())) {
    fail("{}: expected floats of [batch, time, features], got {}.", function,
         to_string(type_of(x)));
  }
}

Tensor checked_lengths(std::string_view function, const Tensor& x, const Tensor& lengths,
                       std::string_view name) {
  if (!is_integer(lengths.dtype()) || lengths.rank() != 1 || differ(lengths.dim(0), x.dim(0))) {
    fail("{}: expected {} as integers of [{}], got {}.", function, name, x.dim(0),
         to_string(type_of(lengths)));
  }
  const Tensor counts = assert_shape(astype(lengths, int64), {x.dim(0)});
  return assert_that(
      counts, logical_and(counts >= 0, counts <= x.dim(1)),
      fmt::format("{} needs {} from 0 to the size of axis 1 of {}", function, name, x.shape()));
}

Tensor within_lengths(const Tensor& x, const Tensor& lengths) {
  Shape shape(x.rank(), 1);
  shape[0] = x.dim(0);
  shape[1] = x.dim(1);
  return reshape(prim::iota(x.dim(1)) < reshape(lengths, {x.dim(0), 1}), shape);
}

}  // namespace ingot::nn

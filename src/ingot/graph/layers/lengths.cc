#include "ingot/graph/layers/lengths.h"

#include "ingot/base/format.h"
#include "ingot/graph/checks.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/primitives/prim.h"

namespace ingot {

Tensor checked_lengths(std::string_view function, const Tensor& lengths, const Dim& batch,
                       const Dim& steps, std::string_view name) {
  if (!is_integer(lengths.dtype()) || lengths.rank() != 1 || differ(lengths.dim(0), batch)) {
    fail("{}: expected {} as integers of [{}], got {}.", function, name, batch,
         to_string(type_of(lengths)));
  }
  const Tensor counts = assert_shape(astype(lengths, int64), {batch});
  return assert_that(
      counts, logical_and(counts >= 0, counts <= steps),
      fmt::format("{} needs {} from 0 to the number of steps, {}", function, name, steps));
}

Tensor live_steps(const Tensor& lengths, const Dim& steps, int time_axis) {
  if (time_axis == 0) return reshape(prim::iota(steps), {steps, 1}) < lengths;
  return prim::iota(steps) < reshape(lengths, {lengths.dim(0), 1});
}

}  // namespace ingot

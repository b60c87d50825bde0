#include "ingot/ops/sorting.h"

#include "ingot/base/format.h"
#include "ingot/graph/primitives/prim.h"
#include "ingot/ops/indexing.h"

namespace ingot {

Tensor argsort(const Operand& x, int axis, SortOptions options) {
  axis = normalize_axis("argsort", axis, x.rank());
  return prim::argsort(x, axis, x.dim(axis), options.descending);
}

Tensor sort(const Operand& x, int axis, SortOptions options) {
  axis = normalize_axis("sort", axis, x.rank());
  return take_along_axis(x, argsort(x, axis, options), axis);
}

TopK top_k(const Operand& x, const Dim& k, int axis, TopKOptions options) {
  axis = normalize_axis("top_k", axis, x.rank());
  if (is_negative(k) || is_negative(x.dim(axis) - k)) {
    fail("top_k: expected k from 0 to {}, got {}.", x.dim(axis), k);
  }
  const Tensor indices = prim::argsort(x, axis, k, options.largest);
  return {take_along_axis(x, indices, axis), indices};
}

}  // namespace ingot

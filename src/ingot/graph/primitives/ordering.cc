// argsort: `ints` is {axis, descending}, `dims` {count}.  searchsorted: `ints` is {right}.
// cumulate: `ints` is {axis, reverse}; the operands are the terms and, if any, the factors.

#include "ingot/graph/elementwise.h"
#include "ingot/graph/primitive.h"
#include "ingot/graph/primitives/prim.h"

namespace ingot {
namespace {

void infer_argsort(Inference& in) {
  const Tensor& x = in.operands[0];
  const std::int64_t axis = in.attributes.ints[0];
  const Dim& count = in.attributes.dims[0];
  const auto cause = [&] {
    return fmt::format("axis {} of {} does not have {} elements.", axis, x.shape(), count);
  };
  in.require_at_most(0, count, cause);
  in.require_at_most(count, x.shape()[axis], cause);
  Shape shape = x.shape();
  shape[axis] = count;
  in.result(int64, shape);
}

void infer_searchsorted(Inference& in) {
  const Tensor& sorted = in.operands[0];
  if (sorted.rank() != 1) in.reject(fmt::format("expected a vector, got {}.", sorted.shape()));
  in.result(int64, in.operands[1].shape());
}

void infer_cumulate(Inference& in) {
  const Tensor& terms = in.operands[0];
  if (terms.dtype() != int64) in.require_real(0);
  in.result(terms.dtype(), terms.shape());
}

/// Each element's predecessor in a walk along `axis`, and zero for the first.
Tensor predecessors(const Tensor& x, int axis, bool reverse) {
  const Tensor kept = prim::slice(x, axis, reverse ? 1 : 0, max(x.dim(axis) - 1, 0));
  return prim::unslice(kept, axis, reverse ? 0 : 1, x.dim(axis));
}

Tensors cumulate_gradient(const Backward& b) {
  const auto axis = static_cast<int>(b.attributes.ints[0]);
  const bool reverse = b.attributes.ints[1] != 0;
  if (b.operands.size() == 1) return {prim::cumulate(b.g(), {}, axis, !reverse)};
  const Tensor total = prim::cumulate(b.g(), predecessors(b.x(1), axis, !reverse), axis, !reverse);
  return {total, total * predecessors(b.y(), axis, reverse)};
}

constexpr Primitive kOrderingTable[] = {
    {Op::argsort, "argsort", Kind::whole, infer_argsort},
    {Op::searchsorted, "searchsorted", Kind::whole, infer_searchsorted},
    {Op::cumulate, "cumulate", Kind::whole, infer_cumulate, cumulate_gradient},
};

}  // namespace

std::span<const Primitive> ordering_primitives() { return kOrderingTable; }

Tensor prim::argsort(const Tensor& x, int axis, const Dim& count, bool descending) {
  return make(Op::argsort, {x}, {.dims = {count}, .ints = {axis, descending ? 1 : 0}});
}

Tensor prim::searchsorted(const Tensor& sorted, const Tensor& values, bool right) {
  return make(Op::searchsorted, {sorted, values}, {.ints = {right ? 1 : 0}});
}

Tensor prim::cumulate(const Tensor& terms, const Tensor& factors, int axis, bool reverse) {
  return make(Op::cumulate, factors.defined() ? Tensors{terms, factors} : Tensors{terms},
              {.ints = {axis, reverse ? 1 : 0}});
}

}  // namespace ingot

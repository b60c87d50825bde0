// The operands of cumulate are the terms and, if there are any, the factors.

#include "ingot/graph/elementwise.h"
#include "ingot/graph/primitive.h"
#include "ingot/graph/primitives/prim.h"

namespace ingot {
namespace {

void infer_argsort(Inference& in) {
  const Tensor& x = in.operands[0];
  const int axis = in.attributes.as<prim::Argsort>().axis;
  const Dim count = in.attributes.as<prim::Argsort>().count;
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
  const auto [axis, reverse] = b.attributes.as<prim::Cumulate>();
  if (b.operands.size() == 1) return {prim::cumulate(b.g(), {}, axis, !reverse)};
  const Tensor total = prim::cumulate(b.g(), predecessors(b.x(1), axis, !reverse), axis, !reverse);
  return {total, total * predecessors(b.y(), axis, reverse)};
}

}  // namespace

constexpr Primitives kOrderingPrimitives = {
    {Op::argsort, "argsort", Kind::whole, infer_argsort},
    {Op::searchsorted, "searchsorted", Kind::whole, infer_searchsorted},
    {Op::cumulate, "cumulate", Kind::whole, infer_cumulate, cumulate_gradient},
};

Tensor prim::argsort(const Tensor& x, int axis, const Dim& count, bool descending) {
  return make(Op::argsort, {x}, attributes_of(Argsort{axis, descending, count}));
}

Tensor prim::searchsorted(const Tensor& sorted, const Tensor& values, bool right) {
  return make(Op::searchsorted, {sorted, values}, attributes_of(Searchsorted{right}));
}

Tensor prim::cumulate(const Tensor& terms, const Tensor& factors, int axis, bool reverse) {
  return make(Op::cumulate, factors.defined() ? Tensors{terms, factors} : Tensors{terms},
              attributes_of(Cumulate{axis, reverse}));
}

}  // namespace ingot

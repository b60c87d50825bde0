#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/primitive.h"
#include "ingot/graph/primitives/prim.h"

namespace ingot {
namespace {

void infer_iota(Inference& in) {
  in.require_sizes(in.attributes.dims);
  in.result(int64, in.attributes.dims);
}

/// The shape of the rows that the indices pick.
Shape picked_shape(Inference& in) {
  const Tensor& x = in.operands[0];
  const Tensor& indices = in.operands[1];
  in.require_equal(x.dim(0), indices.dim(0), [&] {
    return fmt::format("the batch sizes differ: {} indexed by {}.", x.shape(), indices.shape());
  });
  return {x.dim(0), indices.dim(1), x.dim(2)};
}

void infer_gather(Inference& in) { in.result(in.operands[0].dtype(), picked_shape(in)); }

Tensors gather_gradient(const Backward& b) {
  return {make(Op::scatter_add, {zeros_like(b.x()), b.x(1), b.g()}, b.attributes)};
}

void infer_scatter(Inference& in) {
  const Shape picked = picked_shape(in);
  const Shape& values = in.operands[2].shape();
  in.require_equal(picked, values, [&] {
    return fmt::format("the indices pick {}, but the values are {}.", picked, values);
  });
  in.result(in.operands[0].dtype(), in.operands[0].shape());
}

Tensors scatter_add_gradient(const Backward& b) {
  return {b.g(), Tensor(), make(Op::gather, {b.g(), b.x(1)}, b.attributes)};
}

/// Of the picks that name one row, only the last shows in the result. Scattering their numbers
/// tells which that is.
Tensors scatter_gradient(const Backward& b) {
  const Tensor& indices = b.x(1);
  const auto scatter = [&](const Tensor& x, const Tensor& values) {
    return make(Op::scatter, {x, indices, values}, b.attributes);
  };
  const auto gather = [&](const Tensor& x) { return make(Op::gather, {x, indices}, b.attributes); };
  const Dim& count = indices.dim(1);
  const Tensor pick =
      broadcast_to(reshape(prim::iota(count), {count, 1}), {b.x().dim(0), count, 1});
  const Tensor last = gather(scatter(zeros({b.x().dim(0), b.x().dim(1), 1}, int64), pick));
  return {scatter(b.g(), zeros_like(b.x(2))), Tensor(), where(pick == last, gather(b.g()), 0)};
}

}  // namespace

constexpr Primitives kIndexingPrimitives = {
    {Op::iota, "arange", Kind::whole, infer_iota},
    {Op::gather, "gather", Kind::whole, infer_gather, gather_gradient, /*can_fail=*/true},
    {Op::scatter_add, "scatter_add", Kind::whole, infer_scatter, scatter_add_gradient,
     /*can_fail=*/true},
    {Op::scatter, "scatter", Kind::whole, infer_scatter, scatter_gradient, /*can_fail=*/true},
};

Tensor prim::iota(const Dim& count) { return make(Op::iota, {}, {.dims = {count}}); }

Tensor prim::gather(const Tensor& x, const Tensor& indices, const Lookup& lookup) {
  return make(Op::gather, {x, indices}, attributes_of(lookup));
}

Tensor prim::scatter_add(const Tensor& x, const Tensor& indices, const Tensor& values,
                         const Lookup& lookup) {
  return make(Op::scatter_add, {x, indices, values}, attributes_of(lookup));
}

Tensor prim::scatter(const Tensor& x, const Tensor& indices, const Tensor& values,
                     const Lookup& lookup) {
  return make(Op::scatter, {x, indices, values}, attributes_of(lookup));
}

}  // namespace ingot

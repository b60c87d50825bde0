// picked_backward: the gradient of one factor of a picked_product, whose shape is `dims`. The
// operands are the product's other factor, the seed and the starts. The three kernels are the
// derivatives of one trilinear form, so each one's gradients are the other two.

#include "ingot/graph/layers/windows.h"

#include "ingot/graph/primitive.h"
#include "ingot/graph/primitives/prim.h"

namespace ingot {
namespace {

void infer_windows(Inference& in) {
  const Tensor& x = in.operands[0];
  const auto [axis, window, count] = in.attributes.as<prim::Windows>();
  const Dim reach = min(count, 1) * ((count - 1) * window.step + window.span());
  in.require_at_most(reach, x.shape()[axis], [&] {
    return fmt::format("{} windows of {} by {} do not fit in axis {} of {}.", count, window.span(),
                       window.step, axis, x.shape());
  });
  Shape shape = x.shape();
  shape[axis] = window.size;
  shape.insert(shape.begin() + axis, count);
  in.result(x.dtype(), shape);
}

/// Adds up the overlaps. With each window in the row of its first element, among rows of zeros, the
/// terms of one element lie on a diagonal; and the diagonals are again windows.
Tensors windows_gradient(const Backward& b) {
  const auto [axis, window, count] = b.attributes.as<prim::Windows>();
  const Dim& length = b.x().dim(axis);
  const Dim rows = length + (window.span() - 1);
  Shape flat = b.x().shape();
  flat[axis] = rows * window.size;
  const Tensor spread =
      reshape(prim::unslice(b.g(), axis, window.span() - 1, rows, window.step), flat);
  const Dim corner = window.size - 1;
  const Tensor diagonals =
      prim::windows(prim::slice(spread, axis, corner, flat[axis] - corner), axis, length,
                    {window.size, window.size, window.dilation * window.size - 1});
  return {reshape(prim::reduce(Op::add, diagonals, axis + 1), b.x().shape())};
}

/// The gradient of `factor`, which is the filters or the x of a picked product.
Tensor picked_backward(bool of_filters, const Tensor& factor, const Tensor& other,
                       const Tensor& seed, const Tensor& starts) {
  return make(Op::picked_backward, {other, seed, starts},
              attributes_of(prim::PickedBackward{of_filters}, {.dims = factor.shape()}));
}

void infer_product(Inference& in) {
  in.require_real(0);
  in.result(in.operands[0].dtype(), in.operands[2].shape());
}

Tensors picked_product_gradient(const Backward& b) {
  return {picked_backward(/*of_filters=*/false, b.x(0), b.x(1), b.g(), b.x(2)),
          picked_backward(/*of_filters=*/true, b.x(1), b.x(0), b.g(), b.x(2))};
}

void infer_backward(Inference& in) { in.result(in.operands[0].dtype(), in.attributes.dims); }

Tensors backward_gradient(const Backward& b) {
  const bool of_x = !b.attributes.as<prim::PickedBackward>().of_filters;
  const Tensor& other = b.x(0);
  return {picked_backward(/*of_filters=*/of_x, other, b.g(), b.x(1), b.x(2)),
          prim::picked_product(of_x ? b.g() : other, of_x ? other : b.g(), b.x(2))};
}

}  // namespace

constexpr Primitives kWindowPrimitives = {
    {Op::windows, "windows", Kind::view, infer_windows, windows_gradient},
    {Op::picked_product, "picked_product", Kind::whole, infer_product, picked_product_gradient},
    {Op::picked_backward, "picked_backward", Kind::whole, infer_backward, backward_gradient},
};

Tensor prim::windows(const Tensor& x, int axis, const Dim& count, const Window& window) {
  return make(Op::windows, {x}, attributes_of(Windows{axis, window, count}));
}

Tensor prim::picked_product(const Tensor& x, const Tensor& filters, const Tensor& starts) {
  return make(Op::picked_product, {x, filters, starts});
}

}  // namespace ingot

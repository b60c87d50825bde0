// Leaves, movement, look-ups, products and reductions.

#include "bind.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/ops/indexing.h"
#include "ingot/ops/manipulation.h"
#include "ingot/ops/products.h"

namespace ingot::python {
namespace {

void bind_leaves(nb::module_& m) {
  def(m, "input", input,
      "A placeholder for an argument of a compiled function. A size may be a name, such as "
      "'batch', which each call then decides.",
      "name"_a, "shape"_a, "dtype"_a = float32);
  def(m, "full", full, "`fill_value` everywhere. It takes no memory.", "shape"_a, "fill_value"_a,
      "dtype"_a = float32);
  def(m, "zeros", zeros, "0 everywhere.", "shape"_a, "dtype"_a = float32);
  def(m, "ones", ones, "1 everywhere.", "shape"_a, "dtype"_a = float32);

  const auto like = [](const Operand& x, Scalar value, std::optional<DType> dtype) {
    return full(x.shape(), value, dtype.value_or(x.dtype()));
  };
  def(m, "full_like", like, "`fill_value` in the shape and dtype of `x`.", "x"_a, "fill_value"_a,
      "dtype"_a = nb::none());
  for (const int value : {0, 1}) {
    def(
        m, value == 0 ? "zeros_like" : "ones_like",
        [=](const Operand& x, std::optional<DType> dtype) { return like(x, value, dtype); },
        "That number in the shape and dtype of `x`.", "x"_a, "dtype"_a = nb::none());
  }
}

void bind_movement(nb::module_& m) {
  def(m, "reshape", reshape, "The same elements in another shape. One size may be -1.", "x"_a,
      "shape"_a);
  def(m, "permute_dims", permute_dims, "Axis `i` of the result is axis `axes[i]` of `x`.", "x"_a,
      "axes"_a);
  def_unary(m, "matrix_transpose", matrix_transpose, "Swaps the last two axes.");
  def(m, "broadcast_to", broadcast_to, "`x` repeated to fill the shape.", "x"_a, "shape"_a);
  def(
      m, "concat",
      [](Tensors tensors, std::optional<int> axis) {
        for (Tensor& x : tensors) x = axis ? x : reshape(x, {x.size()});
        return concat(tensors, axis.value_or(0));
      },
      "Joins tensors along an axis that they have; with axis=None, flattened.", "arrays"_a,
      "axis"_a.none() = 0);
  def(m, "stack", stack, "Joins tensors of one shape along a new axis.", "arrays"_a, "axis"_a = 0);
  def(m, "expand_dims", expand_dims, "Inserts an axis of size 1.", "x"_a, "axis"_a = 0);
  def(m, "squeeze", squeeze, "Removes axes of size 1.", "x"_a, "axis"_a);
  def(m, "moveaxis", moveaxis, "Moves axes to new places; the others keep their order.", "x"_a,
      "source"_a, "destination"_a);
  def(m, "take", take, "Replaces an axis of `x` by the axes of `indices`.", "x"_a, "indices"_a,
      "axis"_a = 0);
  def(m, "take_along_axis", take_along_axis,
      "Picks along one axis, separately for each place on the others.", "x"_a, "indices"_a,
      "axis"_a = -1);
}

void bind_reductions(nb::module_& m) {
  const auto def_total = [&](const char* name, Reducer total, const char* doc) {
    def(
        m, name,
        [total](const Operand& x, const Over& axes, std::optional<DType> dtype,
                ReduceOptions options) {
          return dtype ? astype(total(astype(x, *dtype), axes, options), *dtype)
                       : total(x, axes, options);
        },
        doc, "x"_a, "axis"_a = nb::none(), nb::kw_only(), "dtype"_a = nb::none(),
        "keepdims"_a = false);
  };
  def_total("sum", sum, "The sum, accurate however long. Integers give int64 by default.");
  def_total("prod", prod, "The product. Integers give int64 by default.");
  def_reduction(m, "mean", mean, "The arithmetic mean.");
  def_reduction(m, "max", max, "The greatest element, or NaN if any is. Ties share the gradient.");
  def_reduction(m, "min", min, "The least element, or NaN if any is. Ties share the gradient.");
  def_reduction(m, "logsumexp", logsumexp, "log(sum(exp(x))), without overflow.");
  for (const auto& [name, find] : {std::pair("argmax", &argmax), std::pair("argmin", &argmin)}) {
    def(m, name, find, "The position of the first extreme element, or of the first NaN.", "x"_a,
        "axis"_a = nb::none(), nb::kw_only(), "keepdims"_a = false);
  }
  def(m, "softmax", softmax, "exp(x) / sum(exp(x)).", "x"_a, "axis"_a.none() = -1);
  def(m, "log_softmax", log_softmax, "x - logsumexp(x).", "x"_a, "axis"_a.none() = -1);
}

void bind_ops(nb::module_& m) {
  bind_leaves(m);
  bind_movement(m);
  bind_reductions(m);
  def_binary(m, "matmul", matmul, "The matrix product, as in NumPy. Leading axes broadcast.");
}

const Bindings kOpsBindings(bind_ops);

}  // namespace
}  // namespace ingot::python

// Placeholders, constants, ranges and grids.

#include "bind.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/promotion.h"
#include "ingot/ops/creation.h"

namespace ingot::python {
namespace {

Tensor filled(const Shape& shape, Scalar value, DType dtype) {
  return full(shape, promoting::fill_value("full", value, dtype), dtype);
}

void bind_leaves(nb::module_& m) {
  def(m, "input", input,
      "A placeholder for an argument of a compiled function. A size may be a name, such as "
      "'batch', which each call then decides.",
      "name"_a, "shape"_a, "dtype"_a = float32);
  def(m, "full", filled, "`fill_value` everywhere. It takes no memory.", "shape"_a, "fill_value"_a,
      "dtype"_a = float32);
  def(m, "zeros", zeros, "0 everywhere.", "shape"_a, "dtype"_a = float32);
  def(m, "ones", ones, "1 everywhere.", "shape"_a, "dtype"_a = float32);

  const auto like = [](const Operand& x, Scalar value, std::optional<DType> dtype) {
    return filled(x.shape(), value, dtype.value_or(x.dtype()));
  };
  def(m, "full_like", like, "`fill_value` in the shape and dtype of `x`.", "x"_a, "fill_value"_a,
      "dtype"_a = nb::none());
  for (const int value : {0, 1}) {
    def(
        m, value == 0 ? "zeros_like" : "ones_like",
        [=](const Operand& x, std::optional<DType> dtype) { return like(x, value, dtype); },
        "That number in the shape and dtype of `x`.", "x"_a, "dtype"_a = nb::none());
  }
  def(m, "empty", empty, "Zeros, as a tensor is never written to.", "shape"_a, "dtype"_a = float32);
  def(
      m, "empty_like",
      [](const Operand& x, std::optional<DType> dtype) {
        return empty(x.shape(), dtype.value_or(x.dtype()));
      },
      "Zeros in the shape and dtype of `x`.", "x"_a, "dtype"_a = nb::none());
}

void bind_ranges(nb::module_& m) {
  def(
      m, "arange",
      [](const Operand& start, nb::handle stop, const Operand& step, std::optional<DType> dtype) {
        return stop.is_none() ? arange(0, start, step, dtype)
                              : arange(start, to_operand(stop), step, dtype);
      },
      "Values from `start`, or from 0, up to but without `stop`. The ends may be named sizes.",
      "start"_a, "stop"_a = nb::none(), "step"_a = 1, nb::kw_only(), "dtype"_a = nb::none());
  def(
      m, "linspace",
      [](const Operand& start, const Operand& stop, const Dim& count, std::optional<DType> dtype,
         bool endpoint) { return linspace(start, stop, count, {dtype, endpoint}); },
      "`num` evenly spaced values from `start` to `stop`.", "start"_a, "stop"_a, "num"_a,
      nb::kw_only(), "dtype"_a = nb::none(), "endpoint"_a = true);
  def(
      m, "eye",
      [](const Dim& rows, const std::optional<Dim>& columns, std::int64_t k,
         std::optional<DType> dtype) { return eye(rows, {columns, k, dtype.value_or(float32)}); },
      "A matrix of zeros with ones on diagonal `k`. It is float32 by default.", "n_rows"_a,
      "n_cols"_a = nb::none(), nb::kw_only(), "k"_a = 0, "dtype"_a = nb::none());
  def(m, "tril", tril, "The matrices in `x`, with zeros above diagonal `k`.", "x"_a, "k"_a = 0);
  def(m, "triu", triu, "The matrices in `x`, with zeros below diagonal `k`.", "x"_a, "k"_a = 0);
  def(
      m, "meshgrid",
      [](const nb::args& arrays, std::string_view indexing) {
        return meshgrid(to_tensors(arrays), choice<GridOrder>("meshgrid", indexing, {"xy", "ij"}));
      },
      "Each vector, repeated over the grid that they span. 'xy' swaps the first two axes of 'ij'.",
      "arrays"_a, "indexing"_a = "xy");
}

void bind_creation(nb::module_& m) {
  bind_leaves(m);
  bind_ranges(m);
}

const Bindings kCreationBindings(bind_creation);

}  // namespace
}  // namespace ingot::python

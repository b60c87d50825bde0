// Ranges and grids, rearranging and padding, and products over any axes.

#include "bind.h"
#include "choice.h"
#include "ingot/base/format.h"
#include "ingot/ops/creation.h"
#include "ingot/ops/manipulation.h"
#include "ingot/ops/pad.h"
#include "ingot/ops/products.h"

namespace ingot::python {
namespace {

Tensors tensors_of(const nb::args& arrays) {
  Tensors tensors;
  for (const nb::handle array : arrays) tensors.push_back(to_tensor(array));
  return tensors;
}

/// NumPy's forms: one width, one pair, or a pair for each axis.
std::vector<Margins> margins_of(nb::handle widths) {
  const auto pair_of = [](nb::handle item) {
    Shape pair;
    if (!nb::try_cast(item, pair) || pair.empty() || pair.size() > 2) {
      fail("pad: expected a width or a pair of them, got {}.", nb::repr(item).c_str());
    }
    return Margins{pair.front(), pair.back()};
  };
  const nb::object plain =
      nb::hasattr(widths, "tolist") ? widths.attr("tolist")() : nb::borrow(widths);
  if (!is_list(plain) || (nb::len(plain) > 0 && !is_list(plain[0]))) return {pair_of(plain)};
  std::vector<Margins> margins;
  for (const nb::handle item : plain) margins.push_back(pair_of(item));
  return margins;
}

void bind_creation(nb::module_& m) {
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
        return meshgrid(tensors_of(arrays), choice<GridOrder>("meshgrid", indexing, {"xy", "ij"}));
      },
      "Each vector, repeated over the grid that they span. 'xy' swaps the first two axes of 'ij'.",
      "arrays"_a, "indexing"_a = "xy");
  def(m, "empty", empty, "Zeros, as a tensor is never written to.", "shape"_a, "dtype"_a = float32);
  def(
      m, "empty_like",
      [](const Operand& x, std::optional<DType> dtype) {
        return empty(x.shape(), dtype.value_or(x.dtype()));
      },
      "Zeros in the shape and dtype of `x`.", "x"_a, "dtype"_a = nb::none());
}

void bind_manipulation(nb::module_& m) {
  def(m, "unstack", unstack, "The parts of `x` along an axis, without that axis.", "x"_a,
      "axis"_a = 0);
  def(
      m, "broadcast_arrays",
      [](const nb::args& arrays) { return broadcast_arrays(tensors_of(arrays)); },
      "Each tensor, broadcast to the shape in which they all meet.", "arrays"_a);
  def(m, "flip", flip, "Reverses the order of the elements along some axes, or all.", "x"_a,
      "axis"_a = nb::none());
  def(m, "roll", roll, "Moves elements toward the end, and those that fall off to the start.",
      "x"_a, "shift"_a, "axis"_a = nb::none());
  def(
      m, "repeat",
      [](const Operand& x, const Operand& counts, std::optional<int> axis) {
        const WithoutGil unlocked;
        return repeat(x, counts, axis);
      },
      "Repeats each element. A vector of counts is read at once.", "x"_a, "repeats"_a,
      "axis"_a = nb::none());
  def(m, "tile", tile, "Repeats all of `x`. The counts line up with its last axes.", "x"_a,
      "repetitions"_a);
  def(
      m, "pad",
      [](const Operand& x, nb::handle widths, std::string_view mode, Scalar value) {
        const auto how =
            choice<PadMode>("pad", mode, {"constant", "edge", "reflect", "symmetric", "wrap"});
        return pad(x, margins_of(widths), {how, value});
      },
      "`x` with margins: one width, a pair (before, after), or a pair for each axis. The mode is "
      "'constant', 'edge', 'reflect', 'symmetric' or 'wrap'.",
      "x"_a, "pad_width"_a, "mode"_a = "constant", nb::kw_only(), "constant_values"_a = 0);
}

void bind_products(nb::module_& m) {
  const char* const contracts =
      "Sums products over the last `axes` axes of `x1` and the first of `x2`, or over a pair of "
      "lists of axes.";
  def(
      m, "tensordot",
      [](const Operand& a, const Operand& b, int count) { return tensordot(a, b, count); },
      contracts, "x1"_a, "x2"_a, "axes"_a = 2);
  def(
      m, "tensordot",
      [](const Operand& a, const Operand& b, const std::pair<Axes, Axes>& axes) {
        return tensordot(a, b, axes.first, axes.second);
      },
      contracts, "x1"_a, "x2"_a, "axes"_a);
  def(m, "vecdot", vecdot, "The dot products of the vectors along an axis.", "x1"_a, "x2"_a,
      nb::kw_only(), "axis"_a = -1);
  def(
      m, "einsum",
      [](std::string_view subscripts, const nb::args& operands) {
        return einsum(subscripts, tensors_of(operands));
      },
      "A sum of products in Einstein's notation, such as 'bij,bjk->bik', with NumPy's rules.",
      "subscripts"_a, "operands"_a);
}

void bind_shaping(nb::module_& m) {
  bind_creation(m);
  bind_manipulation(m);
  bind_products(m);
}

const Bindings kShapingBindings(bind_shaping);

}  // namespace
}  // namespace ingot::python

// Reshaping, joining, picking, repeating and padding.

#include "bind.h"
#include "ingot/ops/indexing.h"
#include "ingot/ops/manipulation.h"
#include "ingot/ops/pad.h"

namespace ingot::python {
namespace {

/// NumPy's forms: one width, one pair, or a pair for each axis.
std::vector<Margins> margins_of(nb::handle widths) {
  const auto pair_of = [](nb::handle item) {
    Shape pair;
    if (!nb::try_cast(item, pair) || pair.empty() || pair.size() > 2) {
      fail("pad: expected a width or a pair of them, got {}.", nb::repr(item).c_str());
    }
    return Margins{pair.front(), pair.back()};
  };
  if (is_changing(widths)) refuse_changing(widths);
  const nb::object plain =
      nb::hasattr(widths, "tolist") ? widths.attr("tolist")() : nb::borrow(widths);
  if (!is_list(plain) || (nb::len(plain) > 0 && !is_list(plain[0]))) return {pair_of(plain)};
  std::vector<Margins> margins;
  for (const nb::handle item : plain) margins.push_back(pair_of(item));
  return margins;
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

void bind_rearranging(nb::module_& m) {
  def(m, "unstack", unstack, "The parts of `x` along an axis, without that axis.", "x"_a,
      "axis"_a = 0);
  def(
      m, "broadcast_arrays",
      [](const nb::args& arrays) { return broadcast_arrays(to_tensors(arrays)); },
      "Each tensor, broadcast to their common shape.", "arrays"_a);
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

void bind_manipulation(nb::module_& m) {
  bind_movement(m);
  bind_rearranging(m);
}

const Bindings kManipulationBindings(bind_manipulation);

}  // namespace
}  // namespace ingot::python

#include "bind.h"
#include "ingot/ops/products.h"

namespace ingot::python {
namespace {

void bind_products(nb::module_& m) {
  def_binary(m, "matmul", matmul, "The matrix product, as in NumPy. Leading axes broadcast.");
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
        return einsum(subscripts, to_tensors(operands));
      },
      "A sum of products in Einstein's notation, such as 'bij,bjk->bik', with NumPy's rules.",
      "subscripts"_a, "operands"_a);
}

const Bindings kProductsBindings(bind_products);

}  // namespace
}  // namespace ingot::python

// Sorting, searching, running totals and statistics. ingot/_results.py names the several results of
// `_top_k` and `_unique`.

#include "bind.h"
#include "choice.h"
#include "ingot/graph/elementwise.h"
#include "ingot/ops/cumulative.h"
#include "ingot/ops/searching.h"
#include "ingot/ops/sorting.h"
#include "ingot/ops/statistics.h"

namespace ingot::python {
namespace {

void bind_sorting(nb::module_& m) {
  const auto def_sort = [&](const char* name, decltype(&sort) function, const char* doc) {
    def(
        m, name,
        [function](const Operand& x, int axis, bool descending, bool /*stable*/) {
          return function(x, axis, {descending});
        },
        doc, "x"_a, "axis"_a = -1, nb::kw_only(), "descending"_a = false, "stable"_a = true);
  };
  def_sort("sort", sort, "`x` in order along an axis. It is always stable, and NaN is largest.");
  def_sort("argsort", argsort, "The positions that `sort` takes the elements from.");
  def(
      m, "_top_k",
      [](const Operand& x, const Dim& k, int axis, bool largest) {
        const TopK top = top_k(x, k, axis, {largest});
        return Tensors{top.values, top.indices};
      },
      "");
}

void bind_searching(nb::module_& m) {
  def(
      m, "nonzero",
      [](const Operand& x) {
        const Tensors positions = [&] {
          const WithoutGil unlocked;
          return nonzero(x);
        }();
        return nb::typed<nb::tuple, Tensor, nb::ellipsis>(nb::tuple(to_python(positions)));
      },
      "The positions of the nonzero elements: a vector for each axis. `x` is read at once.", "x"_a);
  def_reduction(m, "count_nonzero", count_nonzero, "The number of elements that are not zero.");
  def(
      m, "searchsorted",
      [](const Operand& sorted, const Operand& values, std::string_view side,
         const std::optional<Tensor>& sorter) {
        const bool right = choice<bool>("searchsorted", side, {"left", "right"});
        return searchsorted(sorted, values, {right, sorter.value_or(Tensor())});
      },
      "Where each of `x2` would go in the ascending vector `x1`, left or right of its equals.",
      "x1"_a, "x2"_a, "side"_a = "left", "sorter"_a = nb::none());
  def(
      m, "_unique",
      [](const Operand& x) {
        const WithoutGil unlocked;
        const Unique unique = unique_all(x);
        return Tensors{unique.values, unique.indices, unique.inverse_indices, unique.counts};
      },
      "");
}

void bind_statistics(nb::module_& m) {
  const auto def_running = [&](const char* name, decltype(&cumulative_sum) function,
                               const char* doc) {
    def(
        m, name,
        [function](const Operand& x, std::optional<int> axis, std::optional<DType> dtype,
                   bool initial) { return function(x, axis, {dtype, initial}); },
        doc, "x"_a, "axis"_a = nb::none(), nb::kw_only(), "dtype"_a = nb::none(),
        "include_initial"_a = false);
  };
  def_running("cumulative_sum", cumulative_sum, "Running sums, accurate however long.");
  def_running("cumulative_prod", cumulative_prod, "Running products, differentiable at zeros too.");
  def(
      m, "diff",
      [](const Operand& x, int axis, int n, nb::handle prepend, nb::handle append) {
        const auto end = [&](nb::handle given) {
          if (given.is_none()) return Tensor();
          const Operand operand = to_operand(given);
          return astype(operand, result_type(x, operand));
        };
        return diff(x, {axis, n, end(prepend), end(append)});
      },
      "The differences of neighbours along an axis, taken `n` times.", "x"_a, nb::kw_only(),
      "axis"_a = -1, "n"_a = 1, "prepend"_a = nb::none(), "append"_a = nb::none());

  const auto def_spread = [&](const char* name, decltype(&var) function, const char* doc) {
    def(
        m, name,
        [function](const Operand& x, const Over& axes, double correction, bool keepdims) {
          return function(x, axes, {correction, keepdims});
        },
        doc, "x"_a, "axis"_a = nb::none(), nb::kw_only(), "correction"_a = 0.0,
        "keepdims"_a = false);
  };
  def_spread("var", var, "The variance, whose divisor is the count less `correction`.");
  def_spread("std", ingot::std, "The standard deviation: the root of `var`.");
  def_reduction(m, "all", all, "Whether no element is zero.");
  def_reduction(m, "any", any, "Whether some element is not zero.");
}

void bind_ordering(nb::module_& m) {
  bind_sorting(m);
  bind_searching(m);
  bind_statistics(m);
}

const Bindings kOrderingBindings(bind_ordering);

}  // namespace
}  // namespace ingot::python

// Reductions and running totals.

#include "bind.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/promotion.h"
#include "ingot/ops/cumulative.h"
#include "ingot/ops/reduction.h"
#include "ingot/ops/statistics.h"

namespace ingot::python {
namespace {

void bind_running_totals(nb::module_& m) {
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
          const DType dtype = result_type(x, operand);
          return operand.weak() ? promoting::number_as("diff", operand, dtype) : Tensor(operand);
        };
        return diff(x, {axis, n, end(prepend), end(append)});
      },
      "The differences of neighbours along an axis, taken `n` times.", "x"_a, nb::kw_only(),
      "axis"_a = -1, "n"_a = 1, "prepend"_a = nb::none(), "append"_a = nb::none());
}

void bind_statistics(nb::module_& m) {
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
  bind_statistics(m);
  bind_running_totals(m);
}

const Bindings kReductionsBindings(bind_reductions);

}  // namespace
}  // namespace ingot::python

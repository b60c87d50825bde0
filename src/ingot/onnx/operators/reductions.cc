// Reductions, running totals and ranking.

#include <limits>

#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/node.h"
#include "ingot/graph/scan.h"
#include "ingot/onnx/operators/precision.h"
#include "ingot/onnx/operators/table.h"
#include "ingot/ops/cumulative.h"
#include "ingot/ops/manipulation.h"
#include "ingot/ops/sorting.h"

namespace ingot::onnx {
namespace {

using Reducer = Tensor (*)(const Operand&, const Over&, ReduceOptions);

Operator reduction_row(std::string_view name, Reducer reducer) {
  return {name, [reducer](const Call& call) {
            const Integers axes = call.integers_in(1, "axes").value_or(Integers());
            const bool all = !call.flag("noop_with_empty_axes") && axes.empty();
            const DType dtype = call[0].dtype();
            const Tensor x = unrounded(call[0]);
            return astype(reducer(x, all ? Over() : Over(axes), {call.flag("keepdims", true)}),
                          dtype);
          }};
}

/// The least value of a dtype, or the greatest.
Scalar end_of(DType dtype, bool greatest) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (is_floating(dtype)) return greatest ? kInfinity : -kInfinity;
  if (dtype == bool_) return greatest;
  const auto most = static_cast<std::int64_t>(~std::uint64_t{0} >> (64 - traits_of(dtype).digits));
  return greatest ? most : is_unsigned(dtype) ? 0 : -most - 1;
}

/// Unlike NumPy, ONNX gives the extremes of no elements a value.
Tensor extreme_or(Reducer reducer, Scalar of_none, const Tensor& x, const Over& axes,
                  ReduceOptions options) {
  if (x.size() != 0) return reducer(x, axes, options);
  return full(sum(x, axes, options).shape(), of_none, x.dtype());
}

Tensor greatest_over(const Operand& x, const Over& axes, ReduceOptions options) {
  return extreme_or(max, end_of(x.dtype(), false), x, axes, options);
}

Tensor least_over(const Operand& x, const Over& axes, ReduceOptions options) {
  return extreme_or(min, end_of(x.dtype(), true), x, axes, options);
}

Tensor log_total_over(const Operand& x, const Over& axes, ReduceOptions options) {
  const Tensor real = astype(x, working_type(x.dtype()));
  return extreme_or(logsumexp, end_of(real.dtype(), false), real, axes, options);
}

Tensor position_of(const Call& call,
                   Tensor (*find)(const Operand&, std::optional<int>, ReduceOptions)) {
  const Tensor& x = call[0];
  const int axis = call.axis("axis", x.rank(), 0);
  const ReduceOptions options{call.flag("keepdims", true)};
  if (!call.flag("select_last_index")) return find(x, axis, options);
  return Operand(x.dim(axis) - 1) - find(flip(x, axis), axis, options);
}

Tensor running_total(const Call& call,
                     Tensor (*accumulate)(const Operand&, std::optional<int>, CumulativeOptions)) {
  const Tensor& x = call[0];
  const int axis = normalize_axis(call.op(), call.size_in(1).value(), x.rank());
  const bool reverse = call.flag("reverse");
  const Tensor totals =
      accumulate(reverse ? flip(x, axis) : x, axis, {x.dtype(), call.flag("exclusive")});
  const Tensor y = prim::slice(totals, axis, 0, x.dim(axis));
  return reverse ? flip(y, axis) : y;
}

Tensor running_log_total(const Call& call) {
  const int axis = call.axis("axis", call[0].rank(), 0);
  const DType dtype = working_type(call[0].dtype());
  const Tensor rows = moveaxis(astype(call[0], dtype), axis, 0);
  const Tensor start =
      full({rows.shape().begin() + 1, rows.shape().end()}, end_of(dtype, false), dtype);
  const auto step = [](const Tensor& total, const Tensor& row) {
    const Tensor next = logaddexp(total, row);
    return std::pair(next, next);
  };
  return astype(moveaxis(scan(step, start, rows).second, 0, axis), call[0].dtype());
}

Tensors top_elements(const Call& call) {
  call.ignore("sorted");  // they always are
  const Dim k = call.has(1) ? call.size_in(1) : call.integer("k");
  const auto [values, indices] =
      top_k(call[0], k, call.axis("axis", call[0].rank(), -1), {call.flag("largest", true)});
  return {values, indices};
}

}  // namespace

Operators reduction_operators() {
  using X = const Operand&;
  using A = const Over&;
  using O = ReduceOptions;
  return {
      reduction_row("ReduceSum", sum),
      reduction_row("ReduceMean", mean),
      reduction_row("ReduceProd", prod),
      reduction_row("ReduceMax", greatest_over),
      reduction_row("ReduceMin", least_over),
      reduction_row("ReduceLogSumExp", log_total_over),
      reduction_row("ReduceLogSum", [](X x, A axes, O keep) { return log(sum(x, axes, keep)); }),
      reduction_row("ReduceSumSquare", [](X x, A axes, O keep) { return sum(x * x, axes, keep); }),
      reduction_row("ReduceL1", [](X x, A axes, O keep) { return sum(abs(x), axes, keep); }),
      reduction_row("ReduceL2", [](X x, A axes, O keep) { return sqrt(sum(x * x, axes, keep)); }),
      {"ArgMax", [](const Call& call) { return position_of(call, argmax); }},
      {"ArgMin", [](const Call& call) { return position_of(call, argmin); }},
      {"CumSum", [](const Call& call) { return running_total(call, cumulative_sum); }},
      {"CumProd", [](const Call& call) { return running_total(call, cumulative_prod); }},
      {"LogCumSumExp", running_log_total},
      {"TopK", top_elements, {1}},
  };
}

}  // namespace ingot::onnx

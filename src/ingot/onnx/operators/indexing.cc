// Gathering, scattering and searching.

#include "ingot/ops/indexing.h"

#include <algorithm>
#include <map>

#include "ingot/base/format.h"
#include "ingot/base/text.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/primitives/prim.h"
#include "ingot/graph/scan.h"
#include "ingot/nn/support/spatial.h"
#include "ingot/onnx/operators/table.h"
#include "ingot/ops/manipulation.h"
#include "ingot/ops/math.h"
#include "ingot/ops/searching.h"
#include "ingot/ops/sorting.h"

namespace ingot::onnx {
namespace {

/// Positions on an axis of `size`, with negative ones wrapped. One out of range fails the call.
Tensor checked_positions(const Tensor& indices, const Dim& size) {
  return take(prim::iota(size), indices);
}

/// `x` with its first `count` axes merged into one.
Tensor merged_rows(const Tensor& x, int count) {
  Shape shape(x.shape().begin() + count, x.shape().end());
  shape.insert(shape.begin(), product({x.shape().begin(), x.shape().begin() + count}));
  return reshape(x, shape);
}

/// The rows of `merged_rows(x, n)` that tuples of indices name, and that `n`.
std::pair<Tensor, int> rows_of_tuples(const Tensor& x, const Tensor& indices,
                                      std::int64_t batch_axes) {
  const std::int64_t length = indices.dim(-1).value();
  if (batch_axes < 0 || batch_axes >= indices.rank() || batch_axes + length > x.rank())
    fail("{} cannot index {} with {} batch axes.", indices.shape(), x.shape(), batch_axes);
  Tensor rows = zeros({indices.shape().begin(), indices.shape().end() - 1}, int64);
  int axis = 0;
  for (; axis < batch_axes; ++axis)
    rows = rows * x.dim(axis) + nn::along_axis(prim::iota(x.dim(axis)), axis, rows.rank());
  for (const Tensor& index : unstack(indices, -1)) {
    rows = rows * x.dim(axis) + checked_positions(index, x.dim(axis));
    ++axis;
  }
  return {rows, axis};
}

Tensor gathered_tuples(const Call& call) {
  const auto [rows, axes] = rows_of_tuples(call[0], call[1], call.integer("batch_dims", 0));
  return take(merged_rows(call[0], axes), rows);
}

Tensor gathered_elements(const Call& call) {
  Tensor x = call[0];
  const int along = call.axis("axis", x.rank(), 0);
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (axis != along) x = prim::slice(x, axis, 0, call[1].dim(axis));
  }
  return take_along_axis(x, call[1], along);
}

using Combine = Tensor (*)(const Operand&, const Operand&);

/// Each of `values`, combined with its row of `table` and with the values before it in that row.
/// `rows` must be sorted.
Tensor running_in_rows(const Tensor& table, const Tensor& rows, const Tensor& values,
                       Combine combine) {
  const Tensor starts = prim::searchsorted(rows, rows, false) == prim::iota(rows.size());
  const auto step = [&](const Tensors& total, const Tensors& x) {
    const Tensor next = combine(where(x[0], x[1], total[0]), x[2]);
    return std::pair(Tensors{next}, Tensors{next});
  };
  return scan(step, Tensors{zeros({table.dim(1)}, table.dtype())},
              Tensors{starts, take(table, rows), values})
      .second[0];
}

/// The matrix `table`, with the rows of `values` put in at `rows`, as `reduction` says.
Tensor put_rows(const Tensor& table, const Tensor& rows, const Tensor& values,
                std::string_view reduction) {
  if (reduction == "none" || reduction == "add") {
    const auto put = reduction == "add" ? prim::scatter_add : prim::scatter;
    return squeeze(put(expand_dims(table), expand_dims(rows), expand_dims(values), {"scatter"}), 0);
  }
  if (reduction == "mean") {
    const Tensor counts =
        put_rows(ones({table.dim(0), 1}, int64), rows, ones({rows.size(), 1}, int64), "add");
    const Tensor totals = put_rows(table, rows, values, "add");
    return astype(is_floating(table.dtype()) ? totals / counts : floor_divide(totals, counts),
                  table.dtype());
  }
  if (reduction != "mul" && reduction != "max" && reduction != "min")
    Call::refuse(fmt::format("the reduction {}", reduction));
  const Combine combine = reduction == "mul"   ? Combine(multiply)
                          : reduction == "max" ? Combine(maximum)
                                               : Combine(minimum);
  const Tensor order = argsort(rows);
  const Tensor sorted = take(rows, order);
  return put_rows(table, sorted, running_in_rows(table, sorted, take(values, order), combine),
                  "none");
}

/// `x` with `values` put in at these `rows` of `merged_rows(x, axes)`.
Tensor scattered_into(const Tensor& x, int axes, const Tensor& rows, const Tensor& values,
                      std::string_view reduction) {
  const Dim width = product({x.shape().begin() + axes, x.shape().end()});
  const Tensor table = reshape(x, {merged_rows(x, axes).dim(0), width});
  const Tensor list = reshape(astype(values, x.dtype()), {rows.size(), width});
  return reshape(put_rows(table, reshape(rows, {rows.size()}), list, reduction), x.shape());
}

Tensor scattered_tuples(const Call& call) {
  const auto [rows, axes] = rows_of_tuples(call[0], call[1], 0);
  return scattered_into(call[0], axes, rows, call[2], call.text("reduction", "none"));
}

Tensor scattered_elements(const Call& call) {
  const Tensor& x = call[0];
  const Tensor& indices = call[1];
  const int along = call.axis("axis", x.rank(), 0);
  if (indices.rank() != x.rank())
    fail("the ranks differ: {} indexed by {}.", x.shape(), indices.shape());
  Tensor places = zeros({}, int64);
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Tensor picks =
        axis == along ? indices : nn::along_axis(prim::iota(indices.dim(axis)), axis, x.rank());
    places = places * x.dim(axis) + checked_positions(picks, x.dim(axis));
  }
  return scattered_into(x, x.rank(), places, call[2], call.text("reduction", "none"));
}

/// TensorScatter: writes each example's new rows into a cache, from a place of its own.
Tensor written_into_cache(const Call& call) {
  const Tensor& cache = call[0];
  const int along = call.axis("axis", cache.rank(), -2);
  const bool circular = call.choice("mode", {"linear", "circular"}) == 1;
  const Dim& size = cache.dim(along);
  Tensor places = prim::iota(call[1].dim(along));
  if (call.has(2)) places = places + nn::along_axis(call[2], 0, along + 1);
  places = checked_positions(circular ? remainder(places, size) : places, size);
  Shape lines(cache.shape().begin(), cache.shape().begin() + along);
  lines.emplace_back(1);
  const Tensor rows = reshape(prim::iota(product(lines)), lines) * size + places;
  return scattered_into(cache, along + 1, rows, call[1], "none");
}

Tensor reversed_sequences(const Call& call) {
  const Tensor& x = call[0];
  const int time = call.axis("time_axis", x.rank(), 0);
  const Tensor steps = nn::along_axis(prim::iota(x.dim(time)), time, x.rank());
  const Tensor lengths = nn::along_axis(call[1], call.axis("batch_axis", x.rank(), 1), x.rank());
  return take_along_axis(x, where(steps < lengths, lengths - 1 - steps, steps), time);
}

// The shapes that these give depend on values, which they therefore read.

Tensor nonzero_positions(const Call& call) {
  const Tensor mask = call.read(astype(call[0], bool_));
  if (mask.rank() == 0) return zeros({0, mask.item<bool>() ? 1 : 0}, int64);
  return stack(nonzero(mask));
}

/// The input and the axis that a node works along; without one, the flattened input.
std::pair<Tensor, int> along_axis_or_flat(const Call& call) {
  if (call.has("axis")) return {call[0], call.axis("axis", call[0].rank())};
  return {reshape(call[0], {call[0].size()}), 0};
}

Tensor compressed(const Call& call) {
  const auto [x, axis] = along_axis_or_flat(call);
  return take(x, nonzero(call.read(call[1]))[0], axis);
}

Tensors unique_slices(const Call& call) {
  const auto [x, axis] = along_axis_or_flat(call);
  // Each element's place among the distinct values sorts as it does, whatever the dtype.
  const Integers ranks =
      unique_all(call.read(moveaxis(x, axis, 0))).inverse_indices.to_vector<std::int64_t>();
  const std::int64_t count = x.dim(axis).value();
  std::map<Integers, Integers> places_by_slice;
  for (std::int64_t i = 0, width = count > 0 ? std::ssize(ranks) / count : 0; i < count; ++i)
    places_by_slice[{ranks.begin() + i * width, ranks.begin() + (i + 1) * width}].push_back(i);
  std::vector<Integers> groups;
  groups.reserve(places_by_slice.size());
  for (auto& [slice, places] : places_by_slice) groups.push_back(std::move(places));
  if (!call.flag("sorted", true)) std::ranges::sort(groups);

  Integers firsts;
  Integers counts;
  Integers inverse(count);
  for (const Integers& places : groups) {
    for (const std::int64_t place : places) inverse[place] = std::ssize(firsts);
    firsts.push_back(places[0]);
    counts.push_back(std::ssize(places));
  }
  return {take(x, asarray(firsts), axis), asarray(firsts), asarray(inverse), asarray(counts)};
}

Tensor gathered(const Call& call) {
  const Tensor rows = take(call[0], call[1], call.axis("axis", call[0].rank(), 0));
  // In PyTorch, the row of an embedding's `padding_idx` gets no gradient.
  const pytorch::TorchCall torch = call.torch_call();
  if (!call.training() || torch.function != "aten.embedding.default" || torch.arguments.size() < 3)
    return rows;
  const std::int64_t padding = number_from<std::int64_t>(torch.arguments[2]).value_or(-1);
  if (padding < 0) return rows;
  return where(expand_dims(astype(call[1], int64) == padding, -1), stop_gradient(rows), rows);
}

}  // namespace

Operators indexing_operators() {
  return {
      {"Gather", gathered},
      {"GatherElements", gathered_elements},
      {"GatherND", gathered_tuples},
      {"Scatter", scattered_elements},
      {"ScatterElements", scattered_elements},
      {"ScatterND", scattered_tuples},
      {"TensorScatter", written_into_cache},
      {"ReverseSequence", reversed_sequences},
      {"NonZero", nonzero_positions},
      {"Compress", compressed},
      {"Unique", unique_slices},
  };
}

}  // namespace ingot::onnx

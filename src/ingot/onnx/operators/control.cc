// Branches and loops.

#include "ingot/base/format.h"
#include "ingot/graph/body.h"
#include "ingot/graph/cond.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/primitives/prim.h"
#include "ingot/graph/scan.h"
#include "ingot/onnx/limits.h"
#include "ingot/onnx/operators/table.h"
#include "ingot/ops/manipulation.h"

namespace ingot::onnx {
namespace {

Tensors branch_taken(const Call& call) {
  const Tensor condition = reshape(call[0], {});
  const format::Graph& if_true = call.graph("then_branch");
  const format::Graph& if_false = call.graph("else_branch");
  const auto branch = [&](bool taken) { return call.apply(taken ? if_true : if_false, {}); };
  const std::optional<Shape> known = call.known(condition);
  if (known && known->front().is_constant()) return branch(known->front() != 0);
  try {
    return cond(condition, [&] { return branch(true); }, [&] { return branch(false); });
  } catch (const Error&) {
    // The branches give different shapes, or only one of them fits these inputs.
    return branch(call.read(condition).item<bool>());
  }
}

/// A body's results, as the next carries and one row of each output.
std::pair<Tensors, Tensors> carries_and_rows(const Tensors& results, std::ptrdiff_t first,
                                             std::ptrdiff_t carries) {
  if (std::ssize(results) < first + carries)
    fail("its body has {} outputs, and needs at least {}.", results.size(), first + carries);
  return {part(results, first, first + carries),
          part(results, first + carries, std::ssize(results))};
}

/// An attribute with a number for each of `count` sequences, which is 0 by default.
Integers for_each_sequence(const Call& call, std::string_view name, std::size_t count) {
  Integers list = call.integers(name, Integers(count));
  if (list.size() != count) fail("expected {} numbers in '{}', got {}.", count, name, list.size());
  return list;
}

Tensors scanned(const Call& call) {
  if (call.opset() < 9) Call::refuse("Scan before opset 9");
  const Tensors inputs = call.inputs();
  const std::int64_t count = call.integer("num_scan_inputs");
  if (count < 1 || count > std::ssize(inputs))
    fail("it has {} inputs, so it cannot scan {} of them.", inputs.size(), count);
  const std::int64_t carries = std::ssize(inputs) - count;

  const Integers axes = for_each_sequence(call, "scan_input_axes", count);
  const Integers backward = for_each_sequence(call, "scan_input_directions", count);
  const bool reverse = backward[0] != 0;
  const auto in_step = [&](const Tensor& x, std::int64_t direction) {
    return (direction != 0) == reverse ? x : flip(x, 0);
  };
  Tensors sequences;
  for (std::int64_t i = 0; i < count; ++i)
    sequences.push_back(in_step(moveaxis(inputs[carries + i], {axes[i]}, 0), backward[i]));

  const auto step = [&](const Tensors& carry, const Tensors& rows) {
    return carries_and_rows(call.apply(call.graph("body"), joined({carry, rows})), 0, carries);
  };
  auto [results, outputs] = scan(step, part(inputs, 0, carries), sequences, {.reverse = reverse});
  const Integers places = for_each_sequence(call, "scan_output_axes", outputs.size());
  const Integers prepended = for_each_sequence(call, "scan_output_directions", outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i)
    results.push_back(moveaxis(in_step(outputs[i], prepended[i]), 0, {places[i]}));
  return results;
}

Tensors looped(const Call& call) {
  if (!call.has(0)) Call::refuse("a Loop with no trip count");
  const Dim trips = max(call.size_in(0), 0) * (call.has(1) ? call.size_in(1) : 1);
  const Tensors start = call.inputs(2);
  const auto step = [&](const Tensors& carry, const Tensors& number) {
    const Tensors results =
        call.apply(call.graph("body"), joined({number, {ones({}, bool_)}, carry}));
    auto next = carries_and_rows(results, 1, std::ssize(start));
    if (call.has(1) && call.known(results[0]) != Shape{1})
      Call::refuse("a Loop that may stop early");
    return next;
  };
  const auto [last, outputs] = scan(step, start, Tensors{prim::iota(trips)});
  if (trips.is_constant() && trips.value() > kMostTrips)
    fail("it would take {} trips, and the limit is {}.", trips, kMostTrips);
  return joined({last, outputs});
}

}  // namespace

Operators control_operators() {
  return {{"If", branch_taken}, {"Scan", scanned}, {"Loop", looped}};
}

}  // namespace ingot::onnx

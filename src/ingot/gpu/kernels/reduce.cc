// reduce and argmax, on the one core of the template reduce.c.

#include <algorithm>
#include <limits>

#include "ingot/base/format.h"
#include "ingot/gpu/codegen/formula.h"
#include "ingot/gpu/codegen/reduction_layout.h"
#include "ingot/graph/primitives/prim.h"

namespace ingot::gpu {
namespace {

/// No state is larger than argmax's.
constexpr std::int64_t kStateBytes = 16;

/// Into how many parts each line is cut: enough to fill the card, and to keep each thread's sum
/// short and so accurate; but one, if a second launch would cost more than it saves.
std::int64_t parts_for(const ReductionLayout& layout, std::int64_t length) {
  constexpr std::int64_t kShortRun = 16;
  constexpr std::int64_t kLongestRun = 256;
  constexpr std::int64_t kEnoughGroups = 1024;
  const std::int64_t run = ceil_div(length, layout.lanes);
  if (run <= 2 * kShortRun) return 1;
  return std::max(ceil_div(run, kLongestRun),
                  std::min(run / kShortRun, ceil_div(kEnoughGroups, layout.groups)));
}

/// Reduces `formula` along the axes of the step's node. `monoid` gives the template its `$State`,
/// `$combine`, `$identity`, `$term` and `$result`.
Kernel core(const Step& step, const Formula& formula, Blanks monoid, Module& module) {
  const Shape& shape = formula.shape;
  std::vector<int> kept;
  std::vector<int> reduced;
  Dim length = 1;
  bool contiguous = true;
  for (const int axis : first_axes(shape.size())) {
    const bool reduces = std::ranges::count(prim::axes_of(step.node->attributes), axis) > 0;
    (reduces ? reduced : kept).push_back(axis);
    if (reduces) length = length * shape[axis];
    if (shape[axis] != 1) contiguous = reduces;
  }

  Parameters parameters;
  Cursor cursor(shape, step.operands);
  monoid["locate"] = cursor.advance("output", kept, parameters);
  monoid["formula"] = cursor.advance("position", reduced, parameters);
  monoid["formula"] += compute(formula, step.operands, cursor, parameters, module);
  include_across(module, monoid["State"], monoid["combine"]);
  const Entry& kernel =
      module.kernel("reduce", parameters.fill(module.use(step.results[0].dtype, monoid)));

  return [=, &step, &kernel](const Sizes& sizes) {
    Task task;
    const std::int64_t outputs = count_of(step.results[0], sizes);
    if (outputs == 0) return task;
    const ReductionLayout layout(outputs, length.evaluate(sizes), contiguous);
    const std::int64_t parts = parts_for(layout, length.evaluate(sizes));
    const Place partials = task.reserve(parts > 1 ? outputs * parts * kStateBytes : 0);
    const auto stage = [&](const ReductionLayout& by, std::int64_t terms, std::int64_t shares,
                           bool merging) {
      task.launch_groups(kernel, by.groups * shares,
                         parameters.bind({Place(step.results[0], sizes), partials, outputs, terms,
                                          by.lanes, by.spacing, shares, merging},
                                         sizes));
    };
    stage(layout, length.evaluate(sizes), parts, false);
    if (parts > 1) stage(ReductionLayout(outputs, parts, true), parts, 1, true);
    return task;
  };
}

Scalar identity_of(Op combine, DType dtype) {
  if (combine == Op::add || combine == Op::multiply) return combine == Op::add ? 0 : 1;
  const double infinity = std::numeric_limits<double>::infinity();
  const Scalar bound = combine == Op::maximum ? -infinity : infinity;
  return bound.astype(is_floating(dtype) ? dtype : int64);
}

}  // namespace

Kernel reduce_kernel(const Step& step, const Loader& loader) {
  const Op combine = prim::combiner(step.node->attributes);
  const DType dtype = step.results[0].dtype;
  return core(step, step.formula,
              {{"State", lane_of(dtype)},
               {"combine", fmt::format("{}_{}", to_string(combine), lane_of(dtype))},
               {"identity", literal(identity_of(combine, dtype))},
               {"term", fmt::format("v{}", step.formula.outputs[0])},
               {"result", "total"}},
              loader.module);
}

Kernel argmax_kernel(const Step& step, const Loader& loader) {
  const View& x = step.operands[0];
  loader.module.include("best");
  return core(step, {x.shape, {{Op::input, x.dtype, {0}, nullptr}}, {0}},
              {{"State", "Best"},
               {"combine", "better"},
               {"identity", "best_of(0, 0x7fffffffffffffff)"},
               {"term", fmt::format("best_of(key_{}(v0), position)", lane_of(x.dtype))},
               {"result", "total.position"}},
              loader.module);
}

}  // namespace ingot::gpu

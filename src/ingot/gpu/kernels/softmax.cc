#include "ingot/compiler/lines.h"
#include "ingot/gpu/codegen/reduction_layout.h"

namespace ingot::gpu {

Kernel softmax_kernel(const Step& step, const Loader& loader) {
  const Op op = step.node->op;
  const DType dtype = step.results[0].dtype;
  const std::string lane = lane_of(dtype);
  Module& module = loader.module;
  const Blanks blanks = module.use(dtype, {{"reduces", op == Op::logsumexp ? "1" : "0"},
                                           {"logarithmic", op == Op::softmax ? "0" : "1"}});
  module.include("compensated", {{"T", lane}});
  include_across(module, lane, "maximum_" + lane);
  include_across(module, lane, "add_" + lane);

  return [&step, &kernel = module.kernel("softmax", blanks)](const Sizes& sizes) {
    const auto [outer, length, inner] =
        Lines(step.operands[0], step.node->attributes.as<prim::Along>().axis, sizes);
    const ReductionLayout layout(outer * inner, length, inner == 1);
    Task task;
    task.launch_groups(kernel, layout.groups,
                       {Place(step.operands[0], sizes), Place(step.results[0], sizes),
                        outer * inner, length, inner, layout.lanes, layout.spacing});
    return task;
  };
}

}  // namespace ingot::gpu

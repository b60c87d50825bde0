// check and print. Both pass their first operand on; the printing is the observer's.

#include "ingot/gpu/codegen/module.h"

namespace ingot::gpu {

Kernel check_kernel(const Step& step, const Loader& loader) {
  const Entry* const test = step.operands.size() > 1 ? &loader.module.kernel("check") : nullptr;
  return [&step, test](const Sizes& sizes) {
    const View& y = step.results[0];
    Task task;
    task.copy({step.operands[0], sizes}, {y, sizes}, count_of(y, sizes) * size_of(y.dtype));
    if (test == nullptr) return task;
    const std::int64_t count = count_of(step.operands[1], sizes);
    task.launch(*test, count, {Place(step.operands[1], sizes), kStatus, count});
    return task;
  };
}

}  // namespace ingot::gpu

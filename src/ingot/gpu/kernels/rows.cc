// merge_rows and update_rows. `rows` is decomposed into the two.

#include "ingot/graph/layers/rows.h"

#include "ingot/gpu/codegen/module.h"

namespace ingot::gpu {

Kernel merge_rows_kernel(const Step& step, const Loader& loader) {
  const Entry& runs = loader.module.kernel("row_runs");
  const Entry& sums = loader.module.kernel("row_sums", loader.module.use(step.results[1].dtype));
  return [&](const Sizes& sizes) {
    const Place ids(step.operands[0], sizes);
    const Place order(step.operands[2], sizes);
    const Place merged(step.results[0], sizes);
    const std::int64_t entries = count_of(step.operands[0], sizes);
    const std::int64_t slots = count_of(step.results[0], sizes);
    const std::int64_t rows = step.node->attributes.as<RowCount>().count.evaluate(sizes);
    const std::int64_t width = step.results[1].shape[1].evaluate(sizes);
    Task task;
    if (slots == 0) return task;
    const Place starts = task.reserve(slots * size_of(int64));
    task.launch_groups(runs, 1, {ids, order, merged, starts, entries, slots, rows});
    task.launch(sums, slots * width,
                {ids, Place(step.operands[1], sizes), order, merged, starts,
                 Place(step.results[1], sizes), entries, slots, width});
    return task;
  };
}

Kernel update_rows_kernel(const Step& step, const Loader& loader) {
  const View& table = step.operands[0];
  const View& result = step.results[0];
  const bool in_place =
      table.buffer == result.buffer || table.buffer == loader.plan.buffers[result.buffer].reuses;
  const Blanks blanks = loader.module.use(result.dtype, {{"guarded", loader.guarded ? "1" : "0"}});
  return [&, in_place, &kernel = loader.module.kernel("put_rows", blanks)](const Sizes& sizes) {
    const std::int64_t rows = result.shape[0].evaluate(sizes);
    const std::int64_t width = result.shape[1].evaluate(sizes);
    Task task;
    const auto put = [&](const View& values, bool listed) {
      const std::int64_t count = count_of(values, sizes);
      task.launch(kernel, count,
                  {Place(step.operands[1], sizes), Place(values, sizes), Place(result, sizes),
                   kStatus, count, rows, width, listed});
    };
    if (!in_place) put(table, false);
    put(step.operands[2], true);
    return task;
  };
}

}  // namespace ingot::gpu

#include "ingot/cpu/kernels/linalg/linalg.h"

#include <algorithm>

#include "ingot/base/memory.h"

namespace ingot::cpu {

Matrices::Matrices(const View& view, const Sizes& sizes)
    : count(product({view.shape.begin(), view.shape.end() - 2}).evaluate(sizes)),
      rows(view.shape.rbegin()[1].evaluate(sizes)),
      columns(view.shape.back().evaluate(sizes)),
      view_(view, sizes) {}

std::string Matrices::name(std::int64_t index) const {
  return count == 1 ? "the matrix" : "matrix " + std::to_string(index) + " of the batch";
}

Task batch_task(const Machine& machine, std::int64_t count, const Effort& effort,
                const std::function<void(const Context&, std::int64_t index)>& each) {
  const std::int64_t bytes = round_up(effort.workspace_bytes, kAlignment);
  // Sharing one matrix takes a barrier for each block, and moves its blocks between the caches.
  if (effort.divisible && count < machine.threads && worth_sharing(effort.cycles / 8)) {
    const auto together = [=](const Context& context) {
      for (std::int64_t index = 0; index < count; ++index) {
        if (index > 0) context.worker.barrier();  // the workspace is free again
        each(context, index);
      }
    };
    return {together, true, bytes, effort.scratch_bytes};
  }

  const bool shared = count > 1 && worth_sharing(effort.cycles * static_cast<double>(count));
  const std::int64_t most_workers = shared ? std::min<std::int64_t>(count, machine.threads) : 1;
  const auto apart = [=](const Context& context) {
    const std::int64_t workers = std::min<std::int64_t>(most_workers, context.worker.count);
    if (context.worker.index >= workers) return;
    Context alone = context;
    alone.worker = Worker();
    alone.workspace += context.worker.index * bytes;
    const Range share = part_of(count, context.worker.index, workers);
    for (std::int64_t index = share.begin; index < share.end; ++index) each(alone, index);
  };
  return {apart, shared, most_workers * bytes, effort.scratch_bytes};
}

}  // namespace ingot::cpu

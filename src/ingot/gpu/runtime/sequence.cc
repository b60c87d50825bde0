#include "ingot/gpu/runtime/sequence.h"

#include "ingot/gpu/runtime/inspection.h"

namespace ingot::gpu {

Sequence::Sequence(const Plan& plan, const std::vector<Kernel>& kernels, const Sizes& sizes)
    : plan_(&plan), sizes_(sizes) {
  std::vector<std::int64_t> workspaces;
  for (const Kernel& kernel : kernels) {
    workspaces.push_back(tasks_.emplace_back(kernel(sizes)).workspace_bytes);
  }
  constexpr std::int64_t kRoomyBytes = 1 << 20;
  layout_ = place(plan, sizes, workspaces, kRoomyBytes);
}

Needs Sequence::needs() const {
  Needs all{.workspace_bytes = layout_.bytes};
  for (const Task& task : tasks_) {
    all.launches += task.launches;
    all.recordable &= task.recordable;
    all.uses_library |= task.uses_library;
  }
  return all;
}

std::vector<Address> Sequence::place_temporaries(Address arena) const {
  std::vector<Address> buffers;
  buffers.reserve(layout_.buffers.size());
  for (const Extent& extent : layout_.buffers) buffers.push_back(arena + extent.offset);
  return buffers;
}

void Sequence::run_step(std::size_t index, const Context& context) const {
  Context own = context;
  own.workspace.offset += layout_.workspaces[index].offset;
  if (own.inspection == nullptr) return tasks_[index].run(own);
  own.inspection->run(*plan_, plan_->steps[index], tasks_[index], sizes_, own);
}

void Sequence::run(Context context, std::span<const Address> buffers) const {
  context.buffers = buffers;
  for (std::size_t i = 0; i < tasks_.size(); ++i) run_step(i, context);
}

}  // namespace ingot::gpu

#pragma once

#include "ingot/compiler/arena.h"
#include "ingot/gpu/runtime/task.h"

namespace ingot::gpu {

/// The steps of a plan, bound to sizes. In its contexts, the workspace is the arena.
class Sequence {
 public:
  Sequence(const Plan& plan, const std::vector<Kernel>& kernels, const Sizes& sizes);

  const Plan& plan() const { return *plan_; }
  const std::vector<Task>& tasks() const { return tasks_; }
  const ArenaLayout& layout() const { return layout_; }

  /// The needs of all the steps together.
  Needs needs() const;

  /// An address for each buffer. Only the temporaries' are valid; the caller fills in the rest.
  std::vector<Address> place_temporaries(Address arena) const;

  void run_step(std::size_t index, const Context& context) const;
  /// All steps, with `buffers` in place of the context's.
  void run(Context context, std::span<const Address> buffers) const;

 private:
  const Plan* plan_;
  Sizes sizes_;
  std::vector<Task> tasks_;
  ArenaLayout layout_;
};

}  // namespace ingot::gpu

#pragma once

#include "ingot/base/memory.h"
#include "ingot/cpu/runtime/sequence.h"

namespace ingot::cpu {

/// The plan of a loop or a branch, bound to sizes. Its arena is the workspace of the context that
/// it runs in, and each worker keeps a table of its buffers at the start of its scratch memory.
class Body {
 public:
  /// The table has `extra` entries after those of the plan.
  Body(const Plan& plan, const std::vector<Kernel>& kernels, const Sizes& sizes,
       std::int64_t extra = 0)
      : steps_(plan, kernels, sizes),
        table_bytes_(round_up((std::ssize(plan.buffers) + extra) * std::int64_t{sizeof(std::byte*)},
                              kAlignment)) {}

  bool shared() const { return steps_.shared(); }
  std::int64_t arena_bytes() const { return steps_.arena_bytes(); }
  std::int64_t scratch_bytes() const { return table_bytes_ + steps_.scratch_bytes(); }

  /// This worker's table, with the temporaries filled in. The rest is for the caller to fill.
  std::byte** enter(const Context& outer) const {
    steps_.place_temporaries(table(outer), outer.workspace);
    return table(outer);
  }

  /// The context that the steps see.
  Context inside(const Context& outer) const {
    return {outer.worker, table(outer), outer.workspace, outer.scratch + table_bytes_,
            outer.status};
  }

  void run(const Context& outer) const { steps_.run(inside(outer)); }

 private:
  static std::byte** table(const Context& outer) {
    return reinterpret_cast<std::byte**>(outer.scratch);
  }

  Sequence steps_;
  std::int64_t table_bytes_;
};

}  // namespace ingot::cpu

#pragma once

// Bringing a step to the host: to run it there, to find out why it failed, or to show it to an
// observer.

#include <map>

#include "ingot/gpu/runtime/task.h"

namespace ingot::gpu {

/// A plan's buffers on the host, each fetched when it is first asked for.
class Mirror {
 public:
  Mirror(const Plan& plan, const Sizes& sizes, const Context& context)
      : plan_(plan), sizes_(sizes), context_(context) {}

  std::byte* operator[](int buffer);
  void write_back(int buffer);

  /// Runs a step, which has no bodies, with the CPU's kernel.
  std::optional<Failure> run(const Step& step);

 private:
  std::int64_t bytes(int buffer) const;

  const Plan& plan_;
  const Sizes& sizes_;
  const Context& context_;
  std::map<int, Memory> fetched_;
};

}  // namespace ingot::gpu

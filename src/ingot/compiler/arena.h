#pragma once

// Placing a plan's temporaries in one block of memory, for one set of sizes.

#include <span>
#include <vector>

#include "ingot/compiler/plan.h"

namespace ingot {

struct Extent {
  std::int64_t offset = 0;
  std::int64_t bytes = 0;

  bool overlaps(const Extent& other) const {
    return offset < other.offset + other.bytes && other.offset < offset + bytes;
  }
};

struct ArenaLayout {
  /// By buffer. Only temporaries take room.
  std::vector<Extent> buffers;
  /// By step.
  std::vector<Extent> workspaces;
  std::int64_t bytes = 0;
};

/// Gives each temporary a place from its first write to its last read, and each step the number of
/// bytes in `workspaces` while it runs. Memory is reused only once the arena exceeds `roomy_bytes`,
/// since steps that share memory cannot run concurrently.
ArenaLayout place(const Plan& plan, const Sizes& sizes, std::span<const std::int64_t> workspaces,
                  std::int64_t roomy_bytes = 0);

}  // namespace ingot

#pragma once

#include "ingot/compiler/arena.h"

namespace ingot {

/// The memory that one step reads and writes, for one set of sizes.
class Footprint {
 public:
  Footprint(const Plan& plan, const ArenaLayout& layout, std::size_t step);

  /// Whether the two steps must not run at once.
  bool conflicts(const Footprint& other) const;

 private:
  struct Touch {
    int buffer;  // -1 for the arena
    Extent extent;
    bool writes;
  };
  std::vector<Touch> touches_;
};

}  // namespace ingot

#pragma once

#include "ingot/gpu/codegen/module.h"

namespace ingot::gpu {

/// A stable sort of lines of the entries of the template entries.c, which it includes.
class Sorter {
 public:
  static constexpr std::int64_t kEntryBytes = 16;

  explicit Sorter(Module& module);

  /// Sorts `count` entries, in lines of `length`. Returns where the sorted ones are.
  Place add_to(Task& task, Place entries, std::int64_t count, std::int64_t length) const;

 private:
  const Entry* merge_;
};

}  // namespace ingot::gpu

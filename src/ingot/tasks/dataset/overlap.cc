#include "ingot/tasks/dataset/overlap.h"

#include "ingot/tasks/dataset/copies.h"

namespace ingot::tasks {

Overlap::Overlap(const Records& test) {
  for (const std::uint64_t print : fingerprints(test)) ++unseen_[print];
}

void Overlap::look_in(const Records& training) {
  if (unseen_.empty()) return;
  for (const std::uint64_t print : fingerprints(training)) {
    if (const auto found = unseen_.extract(print)) count_ += found.mapped();
  }
}

}  // namespace ingot::tasks

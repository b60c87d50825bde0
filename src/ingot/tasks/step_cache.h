#pragma once

// For models that are called on one batch at a time, and so compile when they first see its like.

#include <string>

#include "ingot/base/lru.h"
#include "ingot/train/training_step.h"

namespace ingot::tasks {

/// What was built for each signature: a string on which batches agree if they can share it. The
/// caller holds a lock while it uses the cache or an entry.
template <class Built>
class BuildCache {
 public:
  explicit BuildCache(std::size_t capacity) : entries_(capacity) {}

  /// Calls `build` if there is no such entry. That may evict the least recently used one.
  template <class Build>
  const Built& get(const std::string& signature, const Build& build) {
    const Built* const known = entries_.find(signature);
    return known != nullptr ? *known : entries_.insert(signature, build());
  }

 private:
  LruCache<std::string, Built> entries_;
};

/// A model's training steps, which are numbered together for error messages.
class StepCache : public BuildCache<TrainingStep> {
 public:
  using BuildCache::BuildCache;

  /// Returns the batch's loss from before the step.
  double run(const TrainingStep& step, const Tensors& batch) {
    const double loss = step.run(batch, steps_taken_ + 1);
    ++steps_taken_;
    return loss;
  }

 private:
  std::int64_t steps_taken_ = 0;
};

}  // namespace ingot::tasks

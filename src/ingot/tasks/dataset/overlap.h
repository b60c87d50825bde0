#pragma once

#include <unordered_map>

#include "ingot/tasks/parts/records.h"

namespace ingot::tasks {

/// Counts the test examples whose inputs are also in the training data, which may come in pieces.
class Overlap {
 public:
  explicit Overlap(const Records& test);

  void look_in(const Records& training);
  std::int64_t count() const { return count_; }

 private:
  /// How many test examples have each of the `fingerprints` that have not been found yet.
  std::unordered_map<std::uint64_t, std::int64_t> unseen_;
  std::int64_t count_ = 0;
};

}  // namespace ingot::tasks

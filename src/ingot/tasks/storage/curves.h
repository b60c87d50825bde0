#pragma once

#include <chrono>
#include <filesystem>

#include "ingot/train/event_file.h"
#include "ingot/train/history.h"

namespace ingot::tasks {

/// A run's history as metrics.csv and as TensorBoard's events, kept current while it trains.
class Curves {
 public:
  explicit Curves(const std::filesystem::path& folder)
      : folder_(folder), events_(folder, {.replace = true}) {}

  /// Writes the epochs that it has not yet seen. To save time, metrics.csv is rewritten only now
  /// and then, unless `now` is set.
  void update(const std::vector<EpochRecord>& history, bool now);

 private:
  std::filesystem::path folder_;
  EventFile events_;
  std::size_t added_ = 0;
  std::chrono::steady_clock::time_point due_;
};

}  // namespace ingot::tasks

#pragma once

// From a user's files to a run folder.

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "ingot/tasks/run_folder.h"
#include "ingot/train/fit.h"

namespace ingot::tasks {

struct TrainSettings {
  std::filesystem::path data;
  std::filesystem::path out;
  /// By default, the test files in `data`, if it has any.
  std::optional<std::filesystem::path> test;
  std::int64_t epochs = 10;
  std::optional<std::int64_t> steps;
  std::int64_t batch = 64;
  /// At the start; it falls to zero along a cosine.
  double lr = 1e-3;
  std::uint64_t seed = 0;
  CompileOptions device;
};

/// Hears how a run is going.
class Observer {
 public:
  virtual ~Observer() = default;
  /// What was found and what was chosen, before the first step.
  virtual void notice(const std::string& message) = 0;
  virtual void after_step(const Progress& progress) = 0;
  virtual void after_epoch(const Progress& progress, const Scores& validation) = 0;
};

struct TrainResult {
  Progress progress;
  /// From the first step to the last validation.
  double seconds = 0;
  /// Each has no examples if there were none to score.
  Scores validation;
  Scores test;
};

TrainResult train(const TrainSettings& settings, Observer& observer);

/// Scores a saved run on the test files in `data`, or on its only files.
Scores evaluate_run(const std::filesystem::path& folder, const std::filesystem::path& data,
                    const CompileOptions& device);

}  // namespace ingot::tasks

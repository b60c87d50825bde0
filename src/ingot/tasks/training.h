#pragma once

// From a user's files to a run folder.

#include <filesystem>
#include <optional>
#include <string>

#include "ingot/tasks/run_folder.h"
#include "ingot/train/fit.h"

namespace ingot::tasks {

/// What is empty here is chosen to suit the data.
struct TrainSettings {
  std::filesystem::path data;
  std::filesystem::path out;
  /// By default, the test files in `data`, if it has any.
  std::optional<std::filesystem::path> test;
  ReadOptions read;
  std::string task;
  std::string preset;
  std::optional<std::int64_t> epochs;
  std::optional<std::int64_t> steps;
  std::optional<std::int64_t> batch;
  /// At the start; it falls to zero along a cosine.
  std::optional<double> lr;
  /// The share of the examples that is held out.
  std::optional<double> validation;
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

}  // namespace ingot::tasks

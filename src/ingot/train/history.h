#pragma once

// Where a run of `fit` stands, and how it got there.

#include <cstdint>
#include <string>
#include <vector>

namespace ingot {

struct Progress {
  /// The current epoch, from 1.
  std::int64_t epoch = 0;
  std::int64_t epochs = 0;
  /// The steps taken, and the steps planned, in the whole run.
  std::int64_t step = 0;
  std::int64_t steps = 0;
  /// The examples in the steps taken.
  std::int64_t examples = 0;
  /// The mean over the examples of this epoch so far.
  double loss = 0;
};

/// A score, such as "loss" or "accuracy".
struct Measure {
  std::string name;
  double value = 0;
};

struct EpochRecord {
  std::int64_t epoch = 0;
  std::int64_t step = 0;
  double loss = 0;
  /// Empty if the run has no validation.
  std::vector<Measure> validation;
};

struct FitState : Progress {
  /// The epochs that have ended, those before a resume too.
  std::vector<EpochRecord> history;
  /// The epoch with the best validation score, or 0 if there is none yet.
  std::int64_t best_epoch = 0;
  /// Whether all steps are taken, or patience has run out. A callback's stop leaves it false.
  bool finished = false;
  /// The time spent on training and validation, including that before a resume.
  double seconds = 0;
};

}  // namespace ingot

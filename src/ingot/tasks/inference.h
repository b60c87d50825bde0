#pragma once

// From a run folder and a user's files to scores or predictions.

#include "ingot/tasks/model/scoring.h"

namespace ingot::tasks {

struct InferenceSettings {
  std::filesystem::path run;
  std::filesystem::path data;
  /// By default, the format is the run's.
  ReadOptions read;
  PredictOptions predict;
};

Scores evaluate_run(const InferenceSettings& settings);

/// A header and a row for each example: its prediction; for a choice among classes, the confidence
/// and the probability of each; and its values in the columns to `keep`.
std::vector<Strings> predict_run(const InferenceSettings& settings, const Strings& keep);

}  // namespace ingot::tasks

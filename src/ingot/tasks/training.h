#pragma once

// From a user's files to a run folder.

#include "ingot/tasks/model/scoring.h"
#include "ingot/tasks/run/train_settings.h"
#include "ingot/train/history.h"

namespace ingot::tasks {

/// Hears how a run is going. One that returns false stops it, after a checkpoint is saved.
/// Each rank's observer is asked, but only rank 0's gets the notices.
class Observer {
 public:
  virtual ~Observer() = default;
  /// What was found and what was chosen, before the first step.
  virtual void notice(const std::string& /*message*/) {}
  virtual bool at_start(const FitState& /*state*/) { return true; }
  virtual bool after_step(const Progress& /*progress*/) { return true; }
  virtual bool after_epoch(const FitState& /*state*/) { return true; }
};

struct TrainResult {
  /// If it is not `finished`, the run was stopped, and can be resumed.
  FitState state;
  /// Of the weights that were saved. Each has no examples if there were none to score.
  Scores validation;
  Scores test;
};

/// Under a launcher every rank must call it. They train one model, which rank 0 writes.
TrainResult train(const TrainSettings& settings, Observer& observer);
TrainResult train(const TrainSettings& settings);

}  // namespace ingot::tasks

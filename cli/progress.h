#pragma once

#include <chrono>

#include "ingot/tasks/training.h"

namespace ingot::cli {

/// "accuracy 91.20%", "rmse 0.6012".
std::string describe(std::string_view name, double value);

/// Prints a line per epoch on standard error (about 30 lines if there are many epochs), and on a
/// terminal a progress bar beneath them. It stops the run when a signal asks for that.
class ProgressDisplay : public tasks::Observer {
 public:
  ProgressDisplay();
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;
  ~ProgressDisplay() override { erase_bar(); }

  void notice(const std::string& message) override;
  bool at_start(const FitState& state) override;
  bool after_step(const Progress& progress) override;
  bool after_epoch(const FitState& state) override;

 private:
  using Clock = std::chrono::steady_clock;

  void draw_bar(const Progress& progress);
  void erase_bar();

  /// Only rank 0 prints.
  bool silent_;
  bool terminal_;
  bool bar_shown_ = false;
  /// The step and time at which this process started or resumed the run.
  std::int64_t first_step_ = 0;
  Clock::time_point start_;
  Clock::time_point drawn_;
};

}  // namespace ingot::cli

#pragma once

#include <chrono>

#include "ingot/tasks/training.h"

namespace ingot::cli {

/// "accuracy 91.20%", "rmse 0.6012".
std::string describe(std::string_view name, double value);

/// A line for each epoch, or for some 30 of very many, on standard error; and, if that is a
/// terminal, a bar beneath them. It stops the run when a signal asks for that.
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

  /// Rank 0 speaks for all.
  bool silent_;
  bool terminal_;
  bool bar_shown_ = false;
  /// Where and when this process took the run up.
  std::int64_t first_step_ = 0;
  Clock::time_point start_;
  Clock::time_point drawn_;
};

}  // namespace ingot::cli

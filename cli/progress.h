#pragma once

#include <chrono>

#include "ingot/tasks/training.h"

namespace ingot::cli {

/// "accuracy 91.20%, loss 0.3012".
std::string describe(const tasks::Scores& scores);

/// A line for each epoch, or for some 30 of very many, on standard error; and, if that is a
/// terminal, a bar beneath them.
class ProgressDisplay : public tasks::Observer {
 public:
  ProgressDisplay();
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;
  ~ProgressDisplay() override { erase_bar(); }

  void notice(const std::string& message) override;
  void after_step(const Progress& progress) override;
  void after_epoch(const Progress& progress, const tasks::Scores& validation) override;

 private:
  using Clock = std::chrono::steady_clock;

  void erase_bar();

  bool terminal_;
  bool bar_shown_ = false;
  Clock::time_point start_;
  Clock::time_point drawn_;
};

}  // namespace ingot::cli

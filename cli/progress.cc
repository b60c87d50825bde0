#include "progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

namespace ingot::cli {

std::string describe(const tasks::Scores& scores) {
  std::string text;
  for (const tasks::Metric& metric : scores.metrics)
    text += fmt::format("{} {:.2f}%, ", metric.name, 100 * metric.value);
  return text + fmt::format("loss {:.4f}", scores.loss);
}

ProgressDisplay::ProgressDisplay() : terminal_(isatty(STDERR_FILENO) != 0) {}

void ProgressDisplay::erase_bar() {
  if (bar_shown_) std::fputs("\r\033[K", stderr);
  bar_shown_ = false;
}

void ProgressDisplay::notice(const std::string& message) {
  erase_bar();
  fmt::print(stderr, "{}\n", message);
}

void ProgressDisplay::after_step(const Progress& progress) {
  constexpr int kWidth = 30;
  const Clock::time_point now = Clock::now();
  if (progress.step == 1) start_ = drawn_ = now;
  if (!terminal_ || now - drawn_ < std::chrono::milliseconds(100)) return;
  const double done = static_cast<double>(progress.step) / static_cast<double>(progress.steps);
  const double left = std::chrono::duration<double>(now - start_).count() * (1 - done) / done;
  fmt::print(stderr, "\r[{:<{}}] {:3.0f}%  loss {:.4f}  {:.0f} s left\033[K",
             std::string(static_cast<std::size_t>(done * kWidth), '='), kWidth, 100 * done,
             progress.loss, left);
  bar_shown_ = true;
  drawn_ = now;
}

void ProgressDisplay::after_epoch(const Progress& progress, const tasks::Scores& validation) {
  const std::int64_t period = std::max<std::int64_t>(progress.epochs / 30, 1);
  if ((progress.epochs - progress.epoch) % period != 0) return;
  const std::string epochs = std::to_string(progress.epochs);
  std::string line = fmt::format("epoch {:{}}/{}  loss {:.4f}", progress.epoch, epochs.size(),
                                 epochs, progress.loss);
  if (validation.examples > 0) line += "  validation " + describe(validation);
  notice(line);
}

}  // namespace ingot::cli

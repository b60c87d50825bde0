#include "progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <ctime>

#include "ingot/distributed/group.h"
#include "ingot/train/metric_names.h"
#include "terminal.h"

namespace ingot::cli {
namespace {

/// When the first signal came, in milliseconds; or 0.
std::atomic<std::int64_t> stop_requested_at = 0;

/// One request can arrive twice at once: `timeout` signals its child and then its group.
void request_stop(int signal) {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  const std::int64_t now = 1 + time.tv_sec * 1000 + time.tv_nsec / 1'000'000;
  std::int64_t first = 0;
  if (stop_requested_at.compare_exchange_strong(first, now)) return;
  if (signal != SIGINT || now - first < 1000) return;
  std::signal(SIGINT, SIG_DFL);
  std::raise(SIGINT);
}

/// From now on, Ctrl-C, SIGTERM and a hang-up only set a flag. A second Ctrl-C, a second or more
/// after the first, ends the process at once.
void catch_stop_signals() {
  std::signal(SIGINT, request_stop);
  std::signal(SIGTERM, request_stop);
  if (std::signal(SIGHUP, request_stop) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);  // under nohup
}

bool stop_requested() { return stop_requested_at != 0; }

}  // namespace

std::string describe(std::string_view name, double value) {
  return metrics::traits_of(name).is_percentage ? fmt::format("{} {:.2f}%", name, 100 * value)
                                                : fmt::format("{} {:.5g}", name, value);
}

ProgressDisplay::ProgressDisplay()
    : silent_(distributed::rank() > 0), terminal_(!silent_ && isatty(STDERR_FILENO) != 0) {}

void ProgressDisplay::erase_bar() {
  if (bar_shown_) std::fputs("\r\033[K", stderr);
  bar_shown_ = false;
}

void ProgressDisplay::draw_bar(const Progress& progress) {
  constexpr int kWidth = 30;
  const Clock::time_point now = Clock::now();
  if (now - drawn_ < std::chrono::milliseconds(100)) return;
  const double done = static_cast<double>(progress.step) / static_cast<double>(progress.steps);
  const double left = std::chrono::duration<double>(now - start_).count() *
                      static_cast<double>(progress.steps - progress.step) /
                      static_cast<double>(progress.step - first_step_);
  const std::string bar = fmt::format("\r[{:<{}}] {:3.0f}%  loss {:.4f}  {:.0f} s left\033[K",
                                      std::string(static_cast<std::size_t>(done * kWidth), '='),
                                      kWidth, 100 * done, progress.loss, left);
  std::fputs(bar.c_str(), stderr);
  bar_shown_ = true;
  drawn_ = now;
}

/// Not with fmt::print, which throws once the terminal is gone: the run must still be saved.
void ProgressDisplay::notice(const std::string& message) {
  if (silent_) return;
  erase_bar();
  std::fprintf(stderr, "%s\n", inert(message).c_str());
}

bool ProgressDisplay::at_start(const FitState& state) {
  catch_stop_signals();
  first_step_ = state.step;
  start_ = drawn_ = Clock::now();
  return true;
}

bool ProgressDisplay::after_step(const Progress& progress) {
  if (terminal_) draw_bar(progress);
  return !stop_requested();
}

bool ProgressDisplay::after_epoch(const FitState& state) {
  const std::int64_t period = std::max<std::int64_t>(state.epochs / 30, 1);
  if (state.finished || (state.epochs - state.epoch) % period == 0) {
    const std::string epochs = std::to_string(state.epochs);
    std::string line =
        fmt::format("epoch {:{}}/{}  loss {:.4f}", state.epoch, epochs.size(), epochs, state.loss);
    // The validation loss, and the metric that picks the best epoch.
    if (const std::vector<Measure>& scores = state.history.back().validation; scores.size() > 1) {
      line += fmt::format("  validation {}, {}", describe(scores[1].name, scores[1].value),
                          describe(scores[0].name, scores[0].value));
    }
    notice(line);
  }
  return !stop_requested();
}

}  // namespace ingot::cli

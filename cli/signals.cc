#include "signals.h"

#include <atomic>
#include <csignal>
#include <cstdint>
#include <ctime>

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

}  // namespace

void catch_stop_signals() {
  std::signal(SIGINT, request_stop);
  std::signal(SIGTERM, request_stop);
  if (std::signal(SIGHUP, request_stop) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);  // under nohup
}

bool stop_requested() { return stop_requested_at != 0; }

}  // namespace ingot::cli

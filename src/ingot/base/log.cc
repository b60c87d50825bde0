#include "ingot/base/log.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <mutex>
#include <utility>

#include "ingot/base/format.h"
#include "ingot/base/held_log.h"
#include "ingot/base/immortal.h"
#include "ingot/base/lock.h"
#include "ingot/base/os/system.h"

namespace ingot {
namespace {

constexpr std::array<std::string_view, 5> kLevels = {"debug", "info", "warning", "error", "off"};

std::mutex sink_mutex;
thread_local HeldLog* held_log = nullptr;

LogSink& current_sink() {
  static auto& sink = immortal<LogSink>([](LogLevel level, std::string_view message) {
    fmt::print(stderr, "ingot {}: {}\n", kLevels[static_cast<int>(level)], message);
  });
  return sink;
}

/// It is called without the lock, since it may log, or take locks of its own.
LogSink copy_of_sink() {
  const Lock lock(sink_mutex);
  return current_sink();
}

int lowest_level() {
  const std::string name = environment("INGOT_LOG").value_or("info");
  const auto* found = std::ranges::find(kLevels, name);
  if (found == kLevels.end()) {
    throw InputError(fmt::format("INGOT_LOG is '{}', which is not a level.", printable(name)),
                     fmt::format("Choose from: {}.", join(kLevels)));
  }
  return static_cast<int>(found - kLevels.begin());
}

}  // namespace

HeldLog::HeldLog() : outer_(std::exchange(held_log, this)) {}

HeldLog::~HeldLog() { held_log = outer_; }

LogSink set_log_sink(LogSink sink) {
  const Lock lock(sink_mutex);
  return std::exchange(current_sink(), std::move(sink));
}

bool log_enabled(LogLevel level) {
  static const int lowest = lowest_level();
  return static_cast<int>(level) >= lowest;
}

void log_message(LogLevel level, std::string_view message) {
  if (!log_enabled(level)) return;
  if (held_log != nullptr) {
    held_log->messages.emplace_back(level, message);
    return;
  }
  if (const LogSink sink = copy_of_sink()) sink(level, message);
}

}  // namespace ingot

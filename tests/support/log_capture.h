#pragma once

#include <string>
#include <utility>
#include <vector>

#include "ingot/base/log.h"

namespace ingot::testing {

/// Takes the place of the log sink while it lives.
class LogCapture {
 public:
  LogCapture()
      : previous_(set_log_sink([this](LogLevel level, std::string_view message) {
          if (level != LogLevel::debug) messages.emplace_back(message);
        })) {}
  LogCapture(const LogCapture&) = delete;
  LogCapture& operator=(const LogCapture&) = delete;
  ~LogCapture() { set_log_sink(std::move(previous_)); }

  std::vector<std::string> messages;

 private:
  LogSink previous_;
};

}  // namespace ingot::testing

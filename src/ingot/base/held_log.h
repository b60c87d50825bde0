#pragma once

#include <string>
#include <utility>
#include <vector>

#include "ingot/base/log.h"

namespace ingot {

/// While it lives, this thread's log messages are collected here instead of going to the sink.
struct HeldLog {
  HeldLog();
  HeldLog(const HeldLog&) = delete;
  HeldLog& operator=(const HeldLog&) = delete;
  ~HeldLog();

  std::vector<std::pair<LogLevel, std::string>> messages;

 private:
  HeldLog* outer_;
};

}  // namespace ingot

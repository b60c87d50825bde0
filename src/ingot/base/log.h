#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace ingot {

enum class LogLevel : std::uint8_t { debug, info, warning, error };

using LogSink = std::function<void(LogLevel level, std::string_view message)>;

/// Sends every diagnostic to `sink` and returns the sink before it. The first sink writes to
/// standard error; an empty one drops everything.
LogSink set_log_sink(LogSink sink);

/// Whether messages of this level reach the sink. `INGOT_LOG` names the lowest level that does:
/// debug, info (the default), warning, error or off.
bool log_enabled(LogLevel level);

void log_message(LogLevel level, std::string_view message);

}  // namespace ingot

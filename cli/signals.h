#pragma once

namespace ingot::cli {

/// From now on, Ctrl-C, SIGTERM and a hang-up only set a flag. A second Ctrl-C, a second or more
/// after the first, ends the process at once.
void catch_stop_signals();
bool stop_requested();

}  // namespace ingot::cli

#pragma once

// Under a launcher, a command is run by several processes, which should speak and fail as one.

#include <exception>
#include <functional>
#include <string_view>

namespace ingot::cli {

/// Returns what `run` does. If `command` is one that ranks share, only rank 0 has a standard
/// output, and an error on one is thrown on all.
int on_ranks(std::string_view command, const std::function<int()>& run);

/// Prints an error that came out of `on_ranks`, unless another rank does.
void show_failure(const std::exception& error);

}  // namespace ingot::cli

#pragma once

// Under mpirun several processes run the command. They print once, and fail together.

#include <exception>
#include <functional>
#include <string_view>

namespace ingot::cli {

/// Returns the result of `run`. For `train` and `bench`, only rank 0 has a standard output, and an
/// error on one rank is thrown on all.
int on_ranks(std::string_view command, const std::function<int()>& run);

/// Prints an error that came out of `on_ranks`, unless another rank does.
void show_failure(const std::exception& error);

}  // namespace ingot::cli

#pragma once

#include <filesystem>

namespace ingot::tasks {

/// A path for a file that may be passed on, and so should not tell where things lie on this
/// machine. An absolute one becomes relative to `base` if it lies there, or else its last name.
std::filesystem::path portable(const std::filesystem::path& path,
                               const std::filesystem::path& base = ".");

}  // namespace ingot::tasks

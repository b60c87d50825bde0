#pragma once

#include <filesystem>

namespace ingot::tasks {

/// A path to write into files that get shared, which should not reveal this machine's folders. An
/// absolute path becomes relative to `base` if it lies there, and otherwise just its last name.
std::filesystem::path portable(const std::filesystem::path& path,
                               const std::filesystem::path& base = ".");

}  // namespace ingot::tasks

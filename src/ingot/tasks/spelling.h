#pragma once

#include <span>
#include <string>
#include <string_view>

namespace ingot::tasks {

/// The remedy for a `word` that is not among the `valid` ones: the nearest of them, unless none is
/// like it, and then all.
std::string suggest(std::string_view word, std::span<const std::string> valid);

}  // namespace ingot::tasks

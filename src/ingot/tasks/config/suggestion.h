#pragma once

#include <span>
#include <string>
#include <string_view>

namespace ingot::tasks {

/// "Did you mean ...?" with the nearest of the `valid` words; or nothing, if none is like `word`.
std::string did_you_mean(std::string_view word, std::span<const std::string> valid);

/// The remedy for a `word` that is not among the `valid` ones: that question, and then all of them.
std::string suggest(std::string_view word, std::span<const std::string> valid);

}  // namespace ingot::tasks

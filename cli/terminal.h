#pragma once

#include <string>
#include <string_view>

namespace ingot::cli {

/// Escapes control characters other than tabs and newlines, since a terminal would obey them. Use
/// it on any output that may hold text from a user's file. JSON stays valid.
std::string inert(std::string_view text);

}  // namespace ingot::cli

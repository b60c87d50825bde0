#pragma once

#include <string>
#include <string_view>

namespace ingot::cli {

/// The text with its control characters, but for tabs and newlines, spelled out: a terminal would
/// obey them. All that may hold a user's text passes through here. JSON stays valid.
std::string inert(std::string_view text);

}  // namespace ingot::cli

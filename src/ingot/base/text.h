#pragma once

// Small pieces of text that messages, listings, traces and readers share.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ingot {

/// A string literal, valid in JSON and in Graphviz, that shows `text` as `printable` does.
std::string in_quotes(std::string_view text);

/// "[1, 2]": the index of the element at row-major `position` in `shape`.
std::string index_text(std::int64_t position, std::span<const std::int64_t> shape);

/// "1 epoch", or "2 epochs".
std::string amount_of(std::int64_t count, std::string_view noun);

/// The pieces between runs of ASCII white space.
std::vector<std::string_view> split_at_spaces(std::string_view text);

}  // namespace ingot

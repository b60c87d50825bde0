#pragma once

// Small pieces of text that messages, listings, traces and readers share.

#include <charconv>
#include <cstdint>
#include <optional>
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

/// `name`, or if the map has that key already, the first of "name#2", "name#3", ... that it lacks.
template <class Map>
std::string unused_key(const Map& map, const std::string& name) {
  std::string key = name;
  for (int copy = 2; map.contains(key); ++copy) key = name + '#' + std::to_string(copy);
  return key;
}

/// A number as programs write it, if the text is one and nothing more.
template <class Number>
std::optional<Number> number_from(std::string_view text) {
  Number value{};
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  return error == std::errc() && stop == end ? std::optional(value) : std::nullopt;
}

}  // namespace ingot

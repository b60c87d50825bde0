#pragma once

// Text for messages. Public headers stay clear of this one, so that users need not have fmt.

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "ingot/base/dim.h"
#include "ingot/base/dtype.h"
#include "ingot/base/error.h"
#include "ingot/base/scalar.h"

namespace ingot {

/// Throws an `Error` at the current site.
template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...));
}

/// `text(item)` for each item, with `separator` between them.
template <class Range, class Text>
std::string join(const Range& items, std::string_view separator, Text text) {
  std::string result;
  std::string_view before;
  for (const auto& item : items) {
    result.append(before).append(text(item));
    before = separator;
  }
  return result;
}

template <class Range>
std::string join(const Range& items, std::string_view separator = ", ") {
  return join(items, separator, [](const auto& item) { return fmt::format("{}", item); });
}

/// Text from a file, made safe to show: control characters become escapes, and long text is cut.
std::string printable(std::string_view text);

/// The base of a `fmt::formatter` for a type that has `to_string`.
struct FormatByToString {
  static constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); }
  static auto format(const auto& value, fmt::format_context& context) {
    // Not fmt::format_to, whose symbol clang spells unlike the g++ that built Debian's fmt.
    auto out = context.out();
    for (const char letter : to_string(value)) *out++ = letter;
    return out;
  }
};

}  // namespace ingot

template <>
struct fmt::formatter<ingot::DType> : ingot::FormatByToString {};
template <>
struct fmt::formatter<ingot::Scalar> : ingot::FormatByToString {};
template <>
struct fmt::formatter<ingot::Dim> : ingot::FormatByToString {};
template <>
struct fmt::formatter<ingot::Shape> : ingot::FormatByToString {};

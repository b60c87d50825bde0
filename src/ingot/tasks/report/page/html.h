#pragma once

// Markup, kept apart from text by its type. `html` escapes every string that it is given, so a
// user's text cannot become markup by an oversight.

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <type_traits>

namespace ingot::tasks::report {

struct Html {
  Html& operator+=(const Html& more) {
    source += more.source;
    return *this;
  }

  std::string source;
};

/// Safe in an element and in a quoted attribute. Control characters become their pictures, such as
/// ␛, but for tabs and line ends.
std::string escaped(std::string_view text);

inline std::string inserted(std::string_view text) { return escaped(text); }
inline std::string inserted(const Html& markup) { return markup.source; }
template <class Number>
  requires std::is_arithmetic_v<Number>
Number inserted(Number number) {
  return number;
}

/// Like `fmt::format`, with a pattern of markup.
template <class... Args>
Html html(fmt::format_string<decltype(inserted(std::declval<const Args&>()))...> pattern,
          const Args&... args) {
  return {fmt::format(pattern, inserted(args)...)};
}

/// A user's text, cut after `most` characters. If it runs from right to left, it leaves the text
/// around it alone.
Html users_text(std::string_view text, std::size_t most = 60);
/// The same in quotation marks, for a sentence.
Html users_name(std::string_view text);

/// An address that holds the PNG file itself.
std::string png_address(std::string_view bytes);

}  // namespace ingot::tasks::report

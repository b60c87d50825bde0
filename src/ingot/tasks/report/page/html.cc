#include "ingot/tasks/report/page/html.h"

#include <cstdint>

namespace ingot::tasks::report {

std::string escaped(std::string_view text) {
  constexpr int kPictureOfNull = 0x2400;
  std::string result;
  for (const char c : text) {
    const int byte = static_cast<unsigned char>(c);
    if (std::string_view("&<>\"'").find(c) != std::string_view::npos) {
      result += fmt::format("&#{};", byte);
    } else if (byte < ' ' && c != '\n' && c != '\t') {
      result += fmt::format("&#{};", kPictureOfNull + byte);
    } else {
      result += c;
    }
  }
  return result;
}

Html users_text(std::string_view text, std::size_t most) {
  std::size_t characters = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool starts_character = (text[i] & 0xc0) != 0x80;
    if (starts_character && ++characters > most) return html("<bdi>{}…</bdi>", text.substr(0, i));
  }
  return html("<bdi>{}</bdi>", text);
}

Html users_name(std::string_view text) { return html("“{}”", users_text(text)); }

std::string png_address(std::string_view bytes) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string result = "data:image/png;base64,";
  for (std::size_t start = 0; start < bytes.size(); start += 3) {
    const std::string_view group = bytes.substr(start, 3);
    std::uint32_t bits = 0;
    for (std::size_t i = 0; i < group.size(); ++i)
      bits |= static_cast<unsigned char>(group[i]) << (16 - 8 * i);
    for (std::size_t i = 0; i < 4; ++i)
      result += i <= group.size() ? kDigits[bits >> (18 - 6 * i) & 63] : '=';
  }
  return result;
}

}  // namespace ingot::tasks::report

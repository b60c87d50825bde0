#include "ingot/base/format.h"

namespace ingot {

std::string printable(std::string_view text) {
  constexpr std::size_t kLongest = 200;
  constexpr std::size_t kLongestCharacter = 4;
  const auto continues_utf8 = [&](std::size_t i) {
    return i < text.size() && (text[i] & 0xc0) == 0x80;
  };
  std::size_t kept = kLongest;
  while (continues_utf8(kept) && kept > kLongest - kLongestCharacter) --kept;
  std::string result;
  for (const char c : text.substr(0, kept)) {
    const auto byte = static_cast<unsigned char>(c);
    result += byte < 0x20 || byte == 0x7f ? fmt::format("\\x{:02x}", byte) : std::string(1, c);
  }
  return text.size() > kLongest ? result + "..." : result;
}

}  // namespace ingot

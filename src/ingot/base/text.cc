#include "ingot/base/text.h"

#include <vector>

#include "ingot/base/format.h"

namespace ingot {

std::string in_quotes(std::string_view text) {
  std::string literal = "\"";
  for (const char c : printable(text)) {
    if (c == '"' || c == '\\') literal += '\\';
    literal += c;
  }
  return literal + '"';
}

std::string index_text(std::int64_t position, std::span<const std::int64_t> shape) {
  std::vector<std::int64_t> index(shape.size());
  for (auto axis = std::ssize(shape) - 1; axis >= 0; --axis) {
    index[axis] = position % shape[axis];
    position /= shape[axis];
  }
  return fmt::format("[{}]", join(index));
}

}  // namespace ingot

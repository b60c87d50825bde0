#include "ingot/io/stored_type.h"

#include <algorithm>

#include "ingot/base/format.h"

namespace ingot {

Memory stored_elements(const FileBytes& file, std::string_view part, const StoredType& type,
                       std::string_view origin) {
  if (type.dtype == bool_ && part.find_first_not_of({"\0\1", 2}) != part.npos)
    throw InputError(fmt::format("{}: it has booleans other than 0 and 1.", origin));
  for (std::size_t top = 7; type.npy == "u8" && top < part.size(); top += 8) {
    if ((part[top] & 0x80) != 0)
      throw InputError(fmt::format("{}: it has a uint64 that is too large for int64.", origin));
  }
  const std::int64_t width = size_of(type.dtype);
  if (width == type.size) return file.keep(part, width);

  const std::int64_t count = std::ssize(part) / type.size;
  Memory wider = allocate(count * width);
  char* const out = reinterpret_cast<char*>(wider.get());
  std::fill_n(out, count * width, 0);
  for (std::int64_t i = 0; i < count; ++i)
    std::copy_n(part.data() + i * type.size, type.size, out + i * width);
  return wider;
}

std::optional<std::int64_t> stored_bytes(const StoredType& type,
                                         std::span<const std::int64_t> shape) {
  // Zeros count as ones at first, since strides must not overflow even in an empty tensor.
  std::int64_t bytes = size_of(type.dtype);
  for (const std::int64_t size : shape) {
    if (__builtin_mul_overflow(bytes, std::max<std::int64_t>(size, 1), &bytes)) return {};
  }
  return std::ranges::count(shape, 0) > 0 ? 0 : bytes / size_of(type.dtype) * type.size;
}

}  // namespace ingot

#pragma once

// Keys and random bits from Philox, which is in base/portable/philox.c.

#include <array>
#include <string_view>

#include "ingot/base/portable/functions.h"

namespace ingot {

inline std::array<std::uint32_t, 4> philox(std::array<std::uint32_t, 4> counter,
                                           std::uint64_t key) {
  ingot_portable::philox_in_place(counter.data(), key);
  return counter;
}

using ingot_portable::derive_key;

inline std::uint64_t derive_key(std::uint64_t key, std::string_view text) {
  for (const char c : text) key = derive_key(key, static_cast<unsigned char>(c));
  return key;
}

}  // namespace ingot

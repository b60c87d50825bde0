#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace ingot {

/// Philox4x32-10 (Salmon et al., "Parallel random numbers: as easy as 1, 2, 3", 2011): 128 random
/// bits as a pure function of a counter and a key.
constexpr std::array<std::uint32_t, 4> philox(std::array<std::uint32_t, 4> c, std::uint64_t key) {
  auto k0 = static_cast<std::uint32_t>(key);
  auto k1 = static_cast<std::uint32_t>(key >> 32);
#pragma GCC unroll 10
  for (int round = 0; round < 10; ++round) {
    const std::uint64_t p0 = std::uint64_t{0xD2511F53} * c[0];
    const std::uint64_t p1 = std::uint64_t{0xCD9E8D57} * c[2];
    c = {static_cast<std::uint32_t>(p1 >> 32) ^ c[1] ^ k0, static_cast<std::uint32_t>(p1),
         static_cast<std::uint32_t>(p0 >> 32) ^ c[3] ^ k1, static_cast<std::uint32_t>(p0)};
    k0 += 0x9E3779B9;
    k1 += 0xBB67AE85;
  }
  return c;
}

/// A new key from a key and a number. Unlike `std::hash`, it is the same on every platform.
constexpr std::uint64_t derive_key(std::uint64_t key, std::uint64_t number) {
  const auto bits = philox(
      {static_cast<std::uint32_t>(number), static_cast<std::uint32_t>(number >> 32), 0, 0}, key);
  return std::uint64_t{bits[1]} << 32 | bits[0];
}

constexpr std::uint64_t derive_key(std::uint64_t key, std::string_view text) {
  for (const char c : text) key = derive_key(key, static_cast<unsigned char>(c));
  return key;
}

}  // namespace ingot

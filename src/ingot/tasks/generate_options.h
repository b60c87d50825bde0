#pragma once

#include <cstdint>

namespace ingot {

/// As the flags of `ingot generate`.
struct GenerateOptions {
  static constexpr std::int64_t kLongest = 100'000'000;
  static constexpr double kHottest = 100;

  /// In characters.
  std::int64_t length = 500;
  /// 0 takes the likeliest character.
  double temperature = 0.8;
  /// Above 0, only so many of the likeliest characters can be drawn.
  std::int64_t top_k = 0;
  std::uint64_t seed = 0;
};

}  // namespace ingot

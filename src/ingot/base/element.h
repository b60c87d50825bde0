#pragma once

// The C++ types behind the dtypes, and the one definition of converting between them.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "ingot/base/dtype.h"

namespace ingot {

/// IEEE binary16.
struct Half {
  std::uint16_t bits = 0;

  static Half nearest(float value) {
    const auto sign = static_cast<std::uint16_t>(std::signbit(value) ? 0x8000 : 0);
    const float size = std::abs(value);
    std::uint32_t word = std::bit_cast<std::uint32_t>(size);
    if (std::isnan(value)) {
      word = 0x7e00;
    } else if (size >= 65520.0F) {
      word = 0x7c00;
    } else if (size < 0x1p-14F) {
      // The spacing of floats at 0.5 is that of subnormal halves, so the addition rounds.
      word = std::bit_cast<std::uint32_t>(size + 0.5F) - std::bit_cast<std::uint32_t>(0.5F);
    } else {
      word = (word - (112U << 23) + 0xfff + ((word >> 13) & 1)) >> 13;
    }
    return {static_cast<std::uint16_t>(sign | word)};
  }

  float value() const {
    const std::uint32_t rest = bits & 0x7fffU;
    const std::uint32_t rebias = rest >= 0x7c00 ? 224U << 23 : 112U << 23;
    const float size = rest < 0x400 ? static_cast<float>(rest) * 0x1p-24F
                                    : std::bit_cast<float>((rest << 13) + rebias);
    return rest == bits ? size : -size;
  }
};

/// The upper half of a float32.
struct BFloat {
  std::uint16_t bits = 0;

  static BFloat nearest(float value) {
    const auto word = std::bit_cast<std::uint32_t>(value);
    if (std::isnan(value)) return {0x7fc0};
    return {static_cast<std::uint16_t>((word + 0x7fff + ((word >> 16) & 1)) >> 16)};
  }

  float value() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }
};

/// Of the two floats around `value`, the one whose last bit is set. Unlike the nearest, it cannot
/// make a tie for a second rounding.
inline float rounded_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  if (nearest == value) return nearest;
  const std::uint32_t overshoot = std::abs(nearest) > std::abs(value) ? 1 : 0;
  return std::bit_cast<float>((std::bit_cast<std::uint32_t>(nearest) - overshoot) | 1);
}

template <class T>
concept NarrowFloat = std::same_as<T, Half> || std::same_as<T, BFloat>;

/// Integers wrap. Floats truncate toward zero on their way to an integer; NaN becomes 0, and a
/// value past int64 saturates there first, so that every conversion is defined.
template <class To, class From>
To convert(From value) {
  if constexpr (std::same_as<To, From>) {
    return value;
  } else if constexpr (NarrowFloat<From>) {
    return convert<To>(value.value());
  } else if constexpr (std::same_as<To, Half> && std::same_as<From, double>) {
    return Half::nearest(rounded_to_odd(value));
  } else if constexpr (NarrowFloat<To>) {
    return To::nearest(static_cast<float>(value));
  } else if constexpr (std::same_as<To, bool>) {
    return value != 0;
  } else if constexpr (std::integral<To> && std::floating_point<From>) {
    using Limits = std::numeric_limits<std::int64_t>;
    if (std::isnan(value)) return 0;
    if (value >= From{0x1p63}) return static_cast<To>(Limits::max());
    return static_cast<To>(static_cast<std::int64_t>(std::max(value, From{-0x1p63})));
  } else {
    return static_cast<To>(value);
  }
}

/// Calls `visitor` with a value of the C++ type that stores `dtype`.
template <class Visitor>
decltype(auto) visit_dtype(DType dtype, Visitor&& visitor) {
  switch (dtype) {
    case bool_: return visitor(bool{});
    case uint8: return visitor(std::uint8_t{});
    case int8: return visitor(std::int8_t{});
    case int16: return visitor(std::int16_t{});
    case int32: return visitor(std::int32_t{});
    case int64: return visitor(std::int64_t{});
    case float16: return visitor(Half{});
    case bfloat16: return visitor(BFloat{});
    case float32: return visitor(float{});
    case float64: break;
  }
  return visitor(double{});
}

}  // namespace ingot

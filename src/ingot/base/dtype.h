#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace ingot {

/// The type of a tensor's elements. float16 and bfloat16 are stored narrow and computed in float32.
enum class DType : std::uint8_t {
  bool_,
  uint8,
  int8,
  int16,
  int32,
  int64,
  float16,
  bfloat16,
  float32,
  float64,
};
using enum DType;

inline constexpr DType kDTypes[] = {bool_, uint8,   int8,     int16,   int32,
                                    int64, float16, bfloat16, float32, float64};

constexpr bool is_floating(DType dtype) { return dtype >= float16; }
constexpr bool is_integer(DType dtype) { return dtype != bool_ && !is_floating(dtype); }

/// Bytes per element.
constexpr std::int64_t size_of(DType dtype) {
  constexpr std::int64_t kSizes[] = {1, 1, 1, 2, 4, 8, 2, 2, 4, 8};
  return kSizes[static_cast<int>(dtype)];
}

/// NumPy's name for the type.
std::string_view to_string(DType dtype);

/// The smallest type that holds the values of both, by NumPy's rules.
DType promote(DType a, DType b);
/// The float type in which values of this type are computed: none is narrower than float32.
inline DType working_type(DType dtype) { return promote(dtype, float32); }

/// A C++ type that tensors hold as it is.
template <class T>
concept Element = std::same_as<T, bool> || std::same_as<T, std::uint8_t> ||
                  std::signed_integral<T> || std::same_as<T, float> || std::same_as<T, double>;

template <Element T>
constexpr DType dtype_of() {
  if constexpr (std::same_as<T, bool>) return bool_;
  if constexpr (std::same_as<T, std::uint8_t>) return uint8;
  if constexpr (std::floating_point<T>) return sizeof(T) == 4 ? float32 : float64;
  return sizeof(T) == 1 ? int8 : sizeof(T) == 2 ? int16 : sizeof(T) == 4 ? int32 : int64;
}

}  // namespace ingot

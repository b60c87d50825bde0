#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>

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

/// NumPy's kinds. A mix of two kinds is promoted to the later one.
enum class DTypeKind : std::uint8_t {
  boolean,
  unsigned_integer,
  signed_integer,
  floating,
  complex
};

struct DTypeTraits {
  DType dtype;
  std::string_view name;
  DTypeKind kind;
  std::int64_t size;
  /// The bits of precision, without the sign. For a complex type, those of one part.
  int digits;
  /// Every finite value is less than 2 to this power.
  int max_exponent;
};

/// A row for each dtype, at the index of its enumerator. Nothing else depends on that order.
inline constexpr DTypeTraits kDTypeTraits[] = {
    {bool_, "bool", DTypeKind::boolean, 1, 1, 1},
    {uint8, "uint8", DTypeKind::unsigned_integer, 1, 8, 8},
    {int8, "int8", DTypeKind::signed_integer, 1, 7, 7},
    {int16, "int16", DTypeKind::signed_integer, 2, 15, 15},
    {int32, "int32", DTypeKind::signed_integer, 4, 31, 31},
    {int64, "int64", DTypeKind::signed_integer, 8, 63, 63},
    {float16, "float16", DTypeKind::floating, 2, 11, 16},
    {bfloat16, "bfloat16", DTypeKind::floating, 2, 8, 128},
    {float32, "float32", DTypeKind::floating, 4, 24, 128},
    {float64, "float64", DTypeKind::floating, 8, 53, 1024},
};

inline constexpr auto kDTypes = [] {
  std::array<DType, std::size(kDTypeTraits)> all{};
  std::ranges::transform(kDTypeTraits, all.begin(), &DTypeTraits::dtype);
  return all;
}();

constexpr const DTypeTraits& traits_of(DType dtype) {
  return kDTypeTraits[static_cast<int>(dtype)];
}

constexpr bool is_floating(DType dtype) { return traits_of(dtype).kind == DTypeKind::floating; }
constexpr bool is_unsigned(DType dtype) {
  return traits_of(dtype).kind == DTypeKind::unsigned_integer;
}
constexpr bool is_integer(DType dtype) {
  return is_unsigned(dtype) || traits_of(dtype).kind == DTypeKind::signed_integer;
}

/// Bytes per element.
constexpr std::int64_t size_of(DType dtype) { return traits_of(dtype).size; }
/// NumPy's name for the type.
constexpr std::string_view to_string(DType dtype) { return traits_of(dtype).name; }

/// The smallest type that holds the values of both, by NumPy's rules.
DType promote(DType a, DType b);
/// The float type in which values of this type are computed: none is narrower than float32.
inline DType working_type(DType dtype) { return promote(dtype, float32); }

/// A C++ type that tensors store without conversion.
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

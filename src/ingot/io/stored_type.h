#pragma once

// The types of elements in tensor files.

#include <algorithm>
#include <optional>
#include <span>
#include <string_view>

#include "ingot/base/dtype.h"
#include "ingot/base/os/file_bytes.h"

namespace ingot {

struct StoredType {
  std::string_view safetensors;
  /// Without its byte order.
  std::string_view npy;
  /// The bytes of an element in a file.
  std::int64_t size;
  DType dtype;
};

/// Each dtype; then the unsigned types that Ingot lacks, which become signed ones.
/// NumPy knows bfloat16 only through ml_dtypes, and saves it as two bytes of no type.
inline constexpr StoredType kStoredTypes[] = {
    {"BOOL", "b1", 1, bool_},  {"U8", "u1", 1, uint8},      {"I8", "i1", 1, int8},
    {"I16", "i2", 2, int16},   {"I32", "i4", 4, int32},     {"I64", "i8", 8, int64},
    {"F16", "f2", 2, float16}, {"BF16", "V2", 2, bfloat16}, {"F32", "f4", 4, float32},
    {"F64", "f8", 8, float64}, {"U16", "u2", 2, int32},     {"U32", "u4", 4, int64},
    {"U64", "u8", 8, int64}};

constexpr const StoredType& stored_type(DType dtype) {
  return *std::ranges::find(kStoredTypes, dtype, &StoredType::dtype);
}

/// The little-endian elements in a `part` of `file`, as `type.dtype`, and in place if they can be.
/// A value that the dtype does not have is an `InputError` about `origin`.
Memory stored_elements(const FileBytes& file, std::string_view part, const StoredType& type,
                       std::string_view origin);

/// The most axes that a tensor in a file may have.
inline constexpr std::size_t kMostStoredAxes = 64;

/// The bytes that a tensor takes in a file. Nothing, if its size or a stride would overflow in
/// memory.
std::optional<std::int64_t> stored_bytes(const StoredType& type,
                                         std::span<const std::int64_t> shape);

}  // namespace ingot

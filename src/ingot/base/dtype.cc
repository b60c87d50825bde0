#include "ingot/base/dtype.h"

#include <utility>

namespace ingot {

std::string_view to_string(DType dtype) {
  constexpr std::string_view kNames[] = {"bool",  "uint8",   "int8",     "int16",   "int32",
                                         "int64", "float16", "bfloat16", "float32", "float64"};
  return kNames[static_cast<int>(dtype)];
}

DType promote(DType a, DType b) {
  if (b < a) std::swap(a, b);
  if (a == uint8 && b == int8) return int16;
  if (a == float16 && b == bfloat16) return float32;
  if (is_integer(a) && is_floating(b) && size_of(a) >= size_of(b)) {
    return size_of(a) == 2 ? float32 : float64;
  }
  return b;
}

}  // namespace ingot

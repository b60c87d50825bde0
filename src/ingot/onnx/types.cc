#include "ingot/onnx/types.h"

#include <iterator>

namespace ingot::onnx {

std::optional<DType> dtype_of_code(std::int64_t code) {
  for (const DType dtype : kDTypes) {
    if (element_code(dtype) == code) return dtype;
  }
  return {};
}

std::string name_of_code(std::int64_t code) {
  constexpr const char* kNames[] = {
      "undefined",      "float32",  "uint8",        "int8",           "uint16",
      "int16",          "int32",    "int64",        "string",         "bool",
      "float16",        "float64",  "uint32",       "uint64",         "complex64",
      "complex128",     "bfloat16", "float8e4m3fn", "float8e4m3fnuz", "float8e5m2",
      "float8e5m2fnuz", "uint4",    "int4",         "float4e2m1",     "float8e8m0",
      "uint2",          "int2"};
  return code >= 0 && code < std::ssize(kNames) ? kNames[code] : "number " + std::to_string(code);
}

}  // namespace ingot::onnx

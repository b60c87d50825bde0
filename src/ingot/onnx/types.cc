#include "ingot/onnx/types.h"

#include <algorithm>
#include <iterator>

namespace ingot::onnx {
namespace {

/// ONNX's types, each at the index of its number, under NumPy's names.
constexpr std::string_view kNames[] = {
    "undefined",      "float32",  "uint8",        "int8",           "uint16",
    "int16",          "int32",    "int64",        "string",         "bool",
    "float16",        "float64",  "uint32",       "uint64",         "complex64",
    "complex128",     "bfloat16", "float8e4m3fn", "float8e4m3fnuz", "float8e5m2",
    "float8e5m2fnuz", "uint4",    "int4",         "float4e2m1",     "float8e8m0",
    "uint2",          "int2"};

}  // namespace

std::int64_t element_code(DType dtype) {
  return std::ranges::find(kNames, to_string(dtype)) - std::begin(kNames);
}

std::optional<DType> dtype_of_code(std::int64_t code) {
  for (const DType dtype : kDTypes) {
    if (element_code(dtype) == code) return dtype;
  }
  return {};
}

std::string name_of_code(std::int64_t code) {
  return code >= 0 && code < std::ssize(kNames) ? std::string(kNames[code])
                                                : "number " + std::to_string(code);
}

}  // namespace ingot::onnx

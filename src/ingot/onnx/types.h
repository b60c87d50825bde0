#pragma once

// ONNX's numbers for types.

#include <optional>
#include <string>

#include "ingot/base/dtype.h"

namespace ingot::onnx {

/// ONNX's number for a dtype: a TensorProto.DataType.
constexpr std::int64_t element_code(DType dtype) {
  constexpr std::int64_t kCodes[] = {9, 2, 3, 5, 6, 7, 10, 16, 1, 11};
  return kCodes[static_cast<int>(dtype)];
}

/// Nothing for a type that Ingot does not have.
std::optional<DType> dtype_of_code(std::int64_t code);
/// "uint32", for any of ONNX's types.
std::string name_of_code(std::int64_t code);

}  // namespace ingot::onnx

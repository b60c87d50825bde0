#pragma once

#include "ingot/base/dtype.h"

namespace ingot::onnx {

/// ONNX's number for a dtype: a TensorProto.DataType.
constexpr std::int64_t element_code(DType dtype) {
  constexpr std::int64_t kCodes[] = {9, 2, 3, 5, 6, 7, 10, 16, 1, 11};
  return kCodes[static_cast<int>(dtype)];
}

}  // namespace ingot::onnx

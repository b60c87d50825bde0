#pragma once

// ONNX's numbers for types.

#include <optional>
#include <string>

#include "ingot/base/dtype.h"

namespace ingot::onnx {

/// ONNX's number for a dtype: a TensorProto.DataType.
std::int64_t element_code(DType dtype);

/// Nothing for a type that Ingot does not have.
std::optional<DType> dtype_of_code(std::int64_t code);
/// "uint32", for any of ONNX's types.
std::string name_of_code(std::int64_t code);

}  // namespace ingot::onnx

#pragma once

// ONNX's numbers for types, read back.

#include <optional>
#include <string>

#include "ingot/base/dtype.h"

namespace ingot::onnx {

/// Nothing for a type that Ingot does not have.
std::optional<DType> dtype_of_code(std::int64_t code);
/// "uint32", for any of ONNX's types.
std::string name_of_code(std::int64_t code);

}  // namespace ingot::onnx

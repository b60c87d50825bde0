#pragma once

// Symbolic sizes as arithmetic on the shapes of the inputs.

#include "ingot/onnx/export/builder.h"

namespace ingot::onnx::exporting {

/// An int64 vector with an element for each size.
std::string size_vector(Builder& out, const Shape& sizes);

/// 0, 1, ..., count - 1.
std::string counting(Builder& out, const Dim& count);

/// Of int64 values, as NumPy has them: rounded down, and 0 for a divisor of 0. `op` is
/// floor_divide or remainder.
std::string integer_division(Builder& out, Op op, const std::string& a, const std::string& b,
                             bool may_be_zero);

}  // namespace ingot::onnx::exporting

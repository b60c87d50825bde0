#pragma once

#include <string_view>

#include "ingot/graph/tensor.h"

namespace ingot {

/// A weak operand in the dtype of the place it goes to. Throws, naming `function`, at a number that
/// an integer or boolean dtype does not hold exactly.
Tensor number_as(std::string_view function, const Operand& number, DType dtype);

}  // namespace ingot

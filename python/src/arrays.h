#pragma once

// Exchanging memory with NumPy and with any library that speaks DLPack.

#include "casters.h"

namespace ingot::python {

enum class Copy : std::uint8_t { always, if_needed, never };

/// `object` as a tensor, converted to `dtype` if that is given. A tensor that shares an array's
/// memory keeps the array alive.
Tensor import_array(nb::handle object, std::optional<DType> dtype, Copy copy);

nb::object numpy_dtype(DType dtype);

}  // namespace ingot::python

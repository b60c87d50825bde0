#pragma once

// NumPy's format for one array, in memory.

#include <string>
#include <string_view>

#include "ingot/graph/tensor.h"

namespace ingot {

/// Either byte order, and C or Fortran order. Unsigned types that Ingot lacks become the next wider
/// signed one. Objects are never unpickled. `origin` names the bytes in an `InputError`.
Tensor from_npy(std::string_view bytes, std::string_view origin = "npy");

/// bfloat16 is written as ml_dtypes has NumPy write it: two bytes of no type, "V2".
std::string to_npy(const Tensor& tensor);

}  // namespace ingot

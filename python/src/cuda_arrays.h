#pragma once

// DLPack for arrays on CUDA. nanobind carries the memory; the order of the streams is kept here.

#include "arrays.h"

namespace ingot::python {

/// Nothing, if `object` is not an array on CUDA.
std::optional<Tensor> import_cuda_array(nb::handle object, Copy copy);

/// An array over the memory of a value on `card`, complete for DLPack's `stream`.
nb::object export_cuda_array(const Tensor& value, int card, nb::handle stream);

}  // namespace ingot::python

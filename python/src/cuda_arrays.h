#pragma once

// DLPack for arrays on CUDA. nanobind passes the memory, and this synchronizes the streams.

#include "arrays.h"

namespace ingot::python {

/// Nothing, if `object` is not an array on CUDA.
std::optional<Tensor> import_cuda_array(nb::handle object, Copy copy);

/// An array over the memory of a value on `card`, safe to read on DLPack's `stream`.
nb::object export_cuda_array(const Tensor& value, int card, nb::handle stream);

}  // namespace ingot::python

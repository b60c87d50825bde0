#pragma once

// Values for the inputs of compiled functions, and for variables.

#include "bind.h"
#include "ingot/runtime/function.h"

namespace ingot::python {

/// `value` in the dtype of `input`, if NumPy's "same_kind" casting allows that. Otherwise it stays
/// as it is, for the call to reject.
Tensor conform(const Tensor& value, const Tensor& input);

/// Python arguments for the inputs of `function`. Arrays are borrowed, not copied.
Tensors arguments_for(const Function& function, const nb::tuple& arguments);

/// From an `Updates`, or a dict from variables to their new values.
Updates to_updates(nb::handle object);

}  // namespace ingot::python

#pragma once

// Converts the arguments and updates of compiled functions.

#include "bind.h"
#include "ingot/runtime/function.h"

namespace ingot::python {

/// `value` in the dtype of `input`, if NumPy's "same_kind" casting allows that. Otherwise it stays
/// as it is, for the call to reject.
Tensor conform(const Tensor& value, const Tensor& input);

/// From an `Updates`, or a dict from variables to their new values.
Updates to_updates(nb::handle object);

}  // namespace ingot::python

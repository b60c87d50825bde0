#pragma once

// The classes that other bindings use in their defaults or add methods to, and so come first.

#include "bind.h"

namespace ingot::python {

void bind_dtype(nb::module_& m);
void bind_dim(nb::module_& m);
void bind_tensor(nb::module_& m);

}  // namespace ingot::python

#pragma once

#include "support/reference.h"

namespace ingot::testing {

/// The result of an argsort, searchsorted or cumulate node. `y` has its shape.
Array reference_ordering(const Node& node, const Arrays& x, Array y);

}  // namespace ingot::testing

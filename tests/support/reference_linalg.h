#pragma once

#include "support/reference.h"

namespace ingot::testing {

/// The results of a node of linear algebra. `results` gives their shapes.
Arrays reference_linalg(const Node& node, const Arrays& operands, Arrays results);

}  // namespace ingot::testing

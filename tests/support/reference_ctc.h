#pragma once

#include "support/reference.h"

namespace ingot::testing {

/// What one class for each frame spells.
Index ctc_spelling(const Index& path, std::int64_t blank);

/// The results of a ctc node, by listing every path. `y` has their shapes.
Arrays reference_ctc(const Node& node, const Arrays& x, Arrays y);

}  // namespace ingot::testing

#pragma once

#include <optional>
#include <string>

#include "ingot/compiler/backend.h"

namespace ingot {

/// A message naming the op and its arguments, if the step made NaN from operands without one, or an
/// infinity from finite operands. The plan must have been compiled without fusion.
std::optional<std::string> find_new_non_finite(const StepRun& run);

/// Whether an operand of the step holds NaN.
bool holds_nan(const StepRun& run, const View& operand);

}  // namespace ingot

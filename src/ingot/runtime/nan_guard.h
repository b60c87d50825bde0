#pragma once

#include <optional>
#include <string>

#include "ingot/compiler/backend.h"

namespace ingot {

/// If the step made NaN from operands without one, or an infinity from finite operands: which op
/// that was, in which pass, and from what. The step must be of a plan without fusion.
std::optional<std::string> find_new_non_finite(const StepRun& run);

/// Whether an operand of the step holds NaN.
bool holds_nan(const StepRun& run, const View& operand);

}  // namespace ingot

#pragma once

// The settings that a step's optimizers were given, so that a checkpoint can refuse to resume with
// others. They are stored as marks in the updates. They describe what the user asked for, so a
// change to the compiler does not alter them.

#include <cstdint>
#include <map>
#include <string>

#include "ingot/graph/variable.h"

namespace ingot::optim {

using NamedSettings = std::map<std::string, double>;

/// `x`, marked with these settings.
Tensor with_settings(const Tensor& x, const NamedSettings& settings);

/// The settings of every optimizer behind the updates. A schedule is represented by a few of its
/// values in a run of so many `steps`.
NamedSettings settings_in(const Updates& updates, std::int64_t steps);

}  // namespace ingot::optim

#pragma once

// What a step's optimizers were told, so that a checkpoint can know them again. It rides on marks
// in the updates. It describes what the user asked for, which no change to the compiler alters.

#include <cstdint>
#include <map>
#include <string>

#include "ingot/graph/variable.h"

namespace ingot::optim {

using NamedSettings = std::map<std::string, double>;

/// `x`, which now also tells these settings.
Tensor with_settings(const Tensor& x, const NamedSettings& settings);

/// Those of each optimizer behind the updates. A schedule is known by some of its values in a run
/// of so many `steps`.
NamedSettings settings_in(const Updates& updates, std::int64_t steps);

}  // namespace ingot::optim

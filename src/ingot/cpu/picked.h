#pragma once

#include "ingot/cpu/kernel.h"

namespace ingot::cpu {

/// picked_product and picked_pullback.
Task picked_task(const Step& step, const Machine& machine, const Sizes& sizes);

}  // namespace ingot::cpu

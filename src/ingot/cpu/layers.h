#pragma once

#include "ingot/cpu/kernel.h"

namespace ingot::cpu {

// Each serves its primitive and that one's pullback.
Task pool_task(const Step& step, const Machine& machine, const Sizes& sizes);
Task normalize_task(const Step& step, const Machine& machine, const Sizes& sizes);

}  // namespace ingot::cpu

#pragma once

#include "ingot/cpu/kernel.h"

namespace ingot::cpu {

Task ctc_task(const Step& step, const Machine& machine, const Sizes& sizes);

}  // namespace ingot::cpu

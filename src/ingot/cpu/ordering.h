#pragma once

#include "ingot/cpu/kernel.h"

namespace ingot::cpu {

// In sort.cc and cumulate.cc.
Task argsort_task(const Step& step, const Machine& machine, const Sizes& sizes);
Task searchsorted_task(const Step& step, const Machine& machine, const Sizes& sizes);
Task cumulate_task(const Step& step, const Machine& machine, const Sizes& sizes);

}  // namespace ingot::cpu

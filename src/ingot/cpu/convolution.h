#pragma once

#include "ingot/cpu/kernel.h"

namespace ingot::cpu {

/// For convolution and convolution_input, with an epilogue or without.
Kernel convolution_kernel(const Step& step, const Machine& machine);
Task convolution_filter_task(const Step& step, const Machine& machine, const Sizes& sizes);

}  // namespace ingot::cpu

#pragma once

#include "ingot/cpu/kernel.h"

namespace ingot::cpu {

Task rows_task(const Step& step, const Machine& machine, const Sizes& sizes);
Task merge_rows_task(const Step& step, const Machine& machine, const Sizes& sizes);
Task update_rows_task(const Step& step, const Machine& machine, const Sizes& sizes);
/// For the maps that `fuse_rows` makes.
Kernel map_rows_kernel(const Step& step, const Machine& machine);

}  // namespace ingot::cpu

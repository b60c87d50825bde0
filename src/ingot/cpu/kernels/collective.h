#pragma once

#include <vector>

#include "ingot/cpu/runtime/kernel.h"

namespace ingot::cpu {

/// MPI moves data only while it is being called. So each step that runs while a transfer is under
/// way ends with such a call.
std::vector<Kernel> with_progress(const Plan& plan, std::vector<Kernel> kernels);

}  // namespace ingot::cpu

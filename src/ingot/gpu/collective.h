#pragma once

#include "ingot/gpu/task.h"

namespace ingot::gpu {

/// These steps stay out of recordings, and so cut them: a start or a wait stands between two.
Kernel collective_kernel(const Step& step, const Loader& loader);

}  // namespace ingot::gpu

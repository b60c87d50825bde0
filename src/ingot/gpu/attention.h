#pragma once

#include "ingot/gpu/task.h"

namespace ingot::gpu {

/// For attention and its pullback. The queries, keys and values may have any strides.
Kernel attention_kernel(const Step& step, const Loader& loader);

}  // namespace ingot::gpu

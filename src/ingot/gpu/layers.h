#pragma once

#include "ingot/gpu/task.h"

namespace ingot::gpu {

// Each serves its primitive and that one's pullback.
Kernel pool_kernel(const Step& step, const Loader& loader);
Kernel normalize_kernel(const Step& step, const Loader& loader);

/// Whether this is a normalization over positions, which `normalize_kernel` does not serve. Its
/// composed form is long reductions, which fill the card, and maps that fuse with what follows.
bool normalizes_by_parts(const Node& node);

}  // namespace ingot::gpu

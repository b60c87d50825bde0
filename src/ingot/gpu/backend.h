#pragma once

#include "ingot/compiler/backend.h"
#include "ingot/gpu/runtime/gpu.h"

namespace ingot::gpu {

std::unique_ptr<Backend> make_backend(Gpu& gpu, bool tf32);

}  // namespace ingot::gpu

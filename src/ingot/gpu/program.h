#pragma once

#include "ingot/compiler/backend.h"
#include "ingot/gpu/runtime/gpu.h"

namespace ingot::gpu {

/// Builds the plan's kernels for the device.
std::unique_ptr<Program> load_program(const Plan& plan, Gpu& gpu, bool tf32);

}  // namespace ingot::gpu

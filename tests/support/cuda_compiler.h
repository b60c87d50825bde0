#pragma once

#include "support/testing.h"

namespace ingot::testing {

/// Whether this build has NVRTC, which the rest needs. No card is needed.
bool has_nvrtc();

/// Generates the CUDA kernels of a function, and compiles the new ones for the oldest card.
/// Throws if any does not compile. Returns their source.
std::string compile_for_cuda(const Tensors& inputs, const Tensors& outputs,
                             const Updates& updates = {});

}  // namespace ingot::testing

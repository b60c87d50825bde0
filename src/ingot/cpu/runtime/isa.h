#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ingot::cpu {

struct Simd;

/// The instruction sets that both this build and this processor have, the best first:
/// avx512, avx2, sse4, neon, scalar.
std::vector<std::string> instruction_sets();

/// The kernels for the named instruction set. An empty name means `INGOT_ISA`, or else the best.
const Simd& simd_for(std::string_view name);

}  // namespace ingot::cpu

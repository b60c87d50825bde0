#pragma once

#include <memory>
#include <string_view>

#include "ingot/compiler/backend.h"

namespace ingot::cpu {

/// 0 threads, or an empty instruction set, means the default.
std::unique_ptr<Backend> make_backend(int threads, std::string_view isa);

/// Runs one step of another back end's plan. `buffers` has the address of each that it touches.
std::optional<Failure> run_alone(const Step& step, const Sizes& sizes, std::byte* const* buffers);

}  // namespace ingot::cpu

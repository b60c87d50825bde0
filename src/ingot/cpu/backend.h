#pragma once

#include <memory>
#include <string_view>

#include "ingot/compiler/backend.h"

namespace ingot::cpu {

/// 0 threads, or an empty instruction set, means the default.
std::unique_ptr<Backend> make_backend(int threads, std::string_view isa);

}  // namespace ingot::cpu

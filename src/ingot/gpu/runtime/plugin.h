#pragma once

// What the plugins share. Each has its own copy of this.

#include "ingot/gpu/runtime/driver.h"

namespace ingot::gpu {

/// Set by the plugin's entry point.
inline Services services;

[[noreturn]] inline void fail(const std::string& cause) {
  services.fail(cause);
  __builtin_unreachable();
}

}  // namespace ingot::gpu

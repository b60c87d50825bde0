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

/// One of two values by a dtype, for a library that Ingot calls only on float32 and float64.
template <class T>
T by_precision(DType dtype, T for_float32, T for_float64) {
  if (dtype != float32 && dtype != float64)
    fail("The GPU's libraries cannot compute in " + std::string(to_string(dtype)) + '.');
  return dtype == float32 ? for_float32 : for_float64;
}

}  // namespace ingot::gpu

#pragma once

// Finding devices. A plugin is loaded when one of its devices is first asked for.

#include <string>
#include <string_view>
#include <vector>

#include "ingot/gpu/runtime/gpu.h"

namespace ingot::gpu {

inline constexpr std::string_view kKinds[] = {"cuda", "opencl"};

struct Listing {
  std::vector<std::string> descriptions;
  /// Why there are none.
  std::string obstacle;
};

/// The devices of one of `kKinds`.
const Listing& list_devices(std::string_view kind);

/// The device named "KIND" or "KIND:N". Throws an `InputError` if it cannot be had.
Gpu& open_device(std::string_view name);

}  // namespace ingot::gpu

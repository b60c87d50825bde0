#pragma once

#include <string>
#include <vector>

#include "ingot/graph/tensor.h"

namespace ingot {

/// Where a function runs. `CompileOptions` explains the fields.
struct Device {
  std::string name = "cpu";
  int threads = 0;
  std::string isa;
  bool tf32 = false;
};

struct DeviceInfo {
  /// What `Device::name` and `CompileOptions::device` take.
  std::string name;
  bool available = false;
  /// What it is; or, if it is not available, why.
  std::string description;
};

/// Lists every device. A back end without one gets an unavailable entry that says why.
std::vector<DeviceInfo> devices();

/// The value of `x` on `device`. The transfer overlaps whatever the device is still computing.
Tensor to_device(const Operand& x, std::string_view device);

/// Ingot's version, such as "0.1.0".
std::string version();

/// The compiler, the build type and the libraries of this build, one to a line.
std::string build_options();

}  // namespace ingot

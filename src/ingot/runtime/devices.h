#pragma once

#include <string>
#include <vector>

#include "ingot/graph/tensor.h"

namespace ingot {

struct Device {
  /// What `CompileOptions::device` takes.
  std::string name;
  bool available = false;
  /// What it is; or, if it is not available, why.
  std::string description;
};

/// Every device; and for each back end that has none, why.
std::vector<Device> devices();

/// The value of `x` on `device`. The transfer overlaps whatever the device is still computing.
Tensor to_device(const Operand& x, std::string_view device);

/// Ingot's version, such as "0.1.0".
std::string version();

/// The compiler, the build type and the libraries of this build, one to a line.
std::string build_options();

}  // namespace ingot

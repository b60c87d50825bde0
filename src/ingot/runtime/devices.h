#pragma once

#include <string>
#include <vector>

namespace ingot {

struct Device {
  /// What `CompileOptions::device` takes.
  std::string name;
  bool available = false;
  /// What it is; or, if it is not available, why.
  std::string description;
};

std::vector<Device> devices();

/// Ingot's version, such as "0.1.0".
std::string version();

/// The compiler, the build type and the libraries of this build, one to a line.
std::string build_options();

}  // namespace ingot

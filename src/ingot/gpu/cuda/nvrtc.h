#pragma once

// The compiler, which needs neither a card nor a driver.

#include <string>

namespace ingot::gpu::cuda {

struct Compiled {
  /// Empty if the source does not compile.
  std::string binary;
  std::string log;
};

/// The compiler's version and options: all that decides a binary, besides the source.
std::string compiler_key(int architecture);

/// `architecture` is 90 for sm_90.
Compiled compile(const std::string& source, int architecture);

}  // namespace ingot::gpu::cuda

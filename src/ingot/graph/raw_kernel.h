#pragma once

// CUDA or OpenCL source of the user's own, as an op.

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "ingot/graph/node.h"

namespace ingot {

struct RawKernelOptions {
  /// The function to launch. On CUDA it must be `extern "C"`.
  std::string name;
  /// The source, as text or as a file. Exactly one of them must be given.
  std::string source;
  std::filesystem::path file;
};

struct RawLaunch {
  std::vector<Type> results;
  /// How many threads run, at the least: the last group is filled up.
  Dim threads;
  /// The threads in a block or work-group.
  std::int64_t group = 256;
  /// Further arguments of the kernel, each a 64-bit integer.
  Shape sizes;
};

/// A kernel that takes a pointer for each operand, a pointer for each result, and then the sizes.
/// Operands are dense and row-major, and results start as zeros. It has no gradient of its own, but
/// `custom_gradient` can give it one.
class RawKernel {
 public:
  explicit RawKernel(const RawKernelOptions& options, const Site& site = Site::here());

  Tensors operator()(const Tensors& operands, const RawLaunch& launch,
                     const Site& site = Site::here()) const;

 private:
  std::string text_;
  std::int64_t serial_;
};

/// A raw_kernel node's attributes, by name.
struct RawLayout {
  explicit RawLayout(const Attributes& attributes);

  std::string name;
  std::string source;
  std::int64_t serial;  // differs between RawKernel objects, even with equal sources
  Dim threads;
  std::int64_t group;
  Shape sizes;
};

}  // namespace ingot

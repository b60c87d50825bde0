#pragma once

// Ingot's side of the benchmarks. bench/workloads.py holds the same sizes for the peers.

#include <ingot/ingot.h>

#include <span>
#include <string_view>

namespace ingot::cli {

struct Workload {
  std::string_view name;
  /// In the matrix products of one step.
  double flops;
  /// The values of one random batch.
  Tensors (*batch)();
  /// The training step. Its parameters are created in the order in which PyTorch's optimizer has
  /// them.
  Function (*build)(const nn::Scope& net, CompileOptions options);
};

std::span<const Workload> workloads();

}  // namespace ingot::cli

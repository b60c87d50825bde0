#pragma once

// Ingot's side of the benchmarks. bench/workloads.py holds the same sizes for other frameworks.

#include <ingot/ingot.h>

#include <functional>
#include <string_view>
#include <vector>

namespace ingot::cli {

struct Workload {
  std::string_view name;
  /// Floating-point operations in the matrix products of one step.
  double flops;
  /// The values of one random batch.
  std::function<Tensors()> batch;
  /// The training step. Its parameters are created in the order in which PyTorch's optimizer has
  /// them.
  std::function<Function(const nn::Scope& net, CompileOptions options)> build;
};

/// `set` is "standard", or "varied" for the same models at other sizes.
std::vector<Workload> workloads(std::string_view set);

}  // namespace ingot::cli

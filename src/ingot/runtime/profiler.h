#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace ingot {

/// The totals of one kernel.
struct KernelProfile {
  /// Its ops, such as "matmul+add+relu".
  std::string name;
  /// The lines that they came from, such as "model.cc:14, model.cc:15".
  std::string source;
  /// Whether any of them computes a gradient.
  bool backward = false;
  std::int64_t runs = 0;
  /// For a loop or a branch, without the kernels of its body.
  double seconds = 0;
  /// Arithmetic operations, and bytes read and written, counted from the shapes.
  double flops = 0;
  double bytes = 0;
};

/// Times every kernel that any thread runs, in compiled functions and in reads of tensors, from its
/// construction until `stop` or its destruction. Only one can be running at a time.
class Profiler {
 public:
  Profiler();
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;
  ~Profiler();

  void stop();

  /// The slowest first.
  std::vector<KernelProfile> kernels() const;
  /// A table of the kernels, with time, GFLOP/s, GB/s and source lines.
  std::string report() const;
  /// Each run of each kernel, as JSON for chrome://tracing or Perfetto.
  std::string chrome_trace() const;

  struct Recording;

 private:
  std::unique_ptr<Recording> recording_;
};

}  // namespace ingot

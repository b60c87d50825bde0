#pragma once

#include "ingot/gpu/cuda/api.h"

namespace ingot::gpu::cuda {

/// cuBLAS and cuSOLVER on one stream. Each starts on first use, since that takes time and memory.
/// The caller makes the device's context current, and takes turns.
class Libraries {
 public:
  explicit Libraries(CUstream stream) : stream_(stream) {}

  cublasHandle_t blas();
  void multiply(const Gemm& gemm);
  void solve(const Routine& routine);

 private:
  cusolverDnHandle_t solver();
  template <class T>
  void solve_as(const Routine& routine);
  /// The solver's workspace.
  void* room(std::size_t bytes);

  CUstream stream_;
  cublasHandle_t blas_ = nullptr;
  cusolverDnHandle_t solver_ = nullptr;
  CUdeviceptr blas_room_ = 0;
  CUdeviceptr solver_room_ = 0;
  std::size_t solver_bytes_ = 0;
};

}  // namespace ingot::gpu::cuda

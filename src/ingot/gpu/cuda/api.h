#pragma once

// CUDA's driver and libraries, with errors as exceptions.

#include <cublas_v2.h>
#include <cuda.h>
#include <cusolverDn.h>

#include "ingot/gpu/runtime/plugin.h"

namespace ingot::gpu::cuda {

void check(CUresult result, const char* call);
void check(cublasStatus_t status, const char* call);
void check(cusolverStatus_t status, const char* call);

#define INGOT_CUDA(function, ...) ::ingot::gpu::cuda::check(function(__VA_ARGS__), #function)

inline CUdeviceptr pointer_of(Address address) {
  return reinterpret_cast<CUdeviceptr>(address.buffer) + address.offset;
}

template <class T = void>
T* pointer_to(Address address) {
  return reinterpret_cast<T*>(static_cast<std::byte*>(address.buffer) + address.offset);
}

/// 0 or 1 in host memory, as the libraries take their factors.
inline const void* scalar(DType dtype, int value) {
  static constexpr float kFloats[] = {0, 1};
  static constexpr double kDoubles[] = {0, 1};
  return by_precision<const void*>(dtype, &kFloats[value], &kDoubles[value]);
}

int attribute(CUdevice device, CUdevice_attribute name);
/// 90 for sm_90.
int architecture_of(CUdevice device);

std::unique_ptr<Driver> open(CUdevice device);

}  // namespace ingot::gpu::cuda

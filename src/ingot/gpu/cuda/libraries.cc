#include "ingot/gpu/cuda/libraries.h"

#include <utility>

namespace ingot::gpu::cuda {
namespace {

/// What NVIDIA recommends for its largest cards.
constexpr std::size_t kBlasBytes = 32 << 20;

template <class T>
constexpr auto either(auto for_float, auto for_double) {
  if constexpr (std::same_as<T, float>) {
    return for_float;
  } else {
    return for_double;
  }
}

void* as_pointer(CUdeviceptr address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace

// Without a workspace of its own, cuBLAS would allocate inside a recording.
cublasHandle_t Libraries::blas() {
  if (blas_ != nullptr) return blas_;
  if (blas_room_ == 0) INGOT_CUDA(cuMemAlloc, &blas_room_, kBlasBytes);
  cublasHandle_t handle = nullptr;
  INGOT_CUDA(cublasCreate, &handle);
  INGOT_CUDA(cublasSetStream, handle, stream_);  // first, because it discards the workspace
  INGOT_CUDA(cublasSetWorkspace, handle, as_pointer(blas_room_), kBlasBytes);
  return blas_ = handle;
}

cusolverDnHandle_t Libraries::solver() {
  if (solver_ != nullptr) return solver_;
  cusolverDnHandle_t handle = nullptr;
  INGOT_CUDA(cusolverDnCreate, &handle);
  INGOT_CUDA(cusolverDnSetStream, handle, stream_);
  INGOT_CUDA(cusolverDnSetDeterministicMode, handle, CUSOLVER_DETERMINISTIC_RESULTS);
  return solver_ = handle;
}

void* Libraries::room(std::size_t bytes) {
  if (bytes > solver_bytes_) {
    INGOT_CUDA(cuStreamSynchronize, stream_);
    if (std::exchange(solver_bytes_, 0) > 0) INGOT_CUDA(cuMemFree, solver_room_);
    INGOT_CUDA(cuMemAlloc, &solver_room_, bytes);
    solver_bytes_ = bytes;
  }
  return as_pointer(solver_room_);
}

// cuBLAS is column-major, so it sees the transposes, and computes c' = b' a'.
void Libraries::multiply(const Gemm& gemm) {
  const auto& [dtype, batches, m, n, k, a, b, c, tf32] = gemm;
  const auto way = [](const Gemm::Operand& x) { return x.transposed ? CUBLAS_OP_T : CUBLAS_OP_N; };
  const cudaDataType type = by_precision(dtype, CUDA_R_32F, CUDA_R_64F);
  const cublasComputeType_t precision = by_precision(
      dtype, tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F, CUBLAS_COMPUTE_64F);
  INGOT_CUDA(cublasGemmStridedBatchedEx_64, blas(), way(b), way(a), n, m, k, scalar(dtype, 1),
             pointer_to(b.start), type, b.leading, b.stride, pointer_to(a.start), type, a.leading,
             a.stride, scalar(dtype, 0), pointer_to(c), type, n, m * n, batches, precision,
             CUBLAS_GEMM_DEFAULT);
}

void Libraries::solve(const Routine& routine) {
  (this->*by_precision(routine.dtype, &Libraries::solve_as<float>, &Libraries::solve_as<double>))(
      routine);
}

template <class T>
void Libraries::solve_as(const Routine& routine) {
#define INGOT_SOLVER(name, ...) \
  check(either<T>(cusolverDnS##name, cusolverDnD##name)(solver(), __VA_ARGS__), #name)
  using enum Routine::Name;
  const int m = routine.m;
  const int n = routine.n;
  const int k = routine.k;
  T* const a = pointer_to<T>(routine.a);
  T* const b = pointer_to<T>(routine.b);
  T* const values = pointer_to<T>(routine.values);
  int* const pivots = pointer_to<int>(routine.values);
  int* const info = pointer_to<int>(routine.info);
  constexpr cublasFillMode_t kLower = CUBLAS_FILL_MODE_LOWER;
  constexpr T kOne = 1;
  int size = 0;
  const auto work = [&] { return static_cast<T*>(room(size * sizeof(T))); };

  switch (routine.name) {
    case potrf:
      INGOT_SOLVER(potrf_bufferSize, kLower, n, a, m, &size);
      return INGOT_SOLVER(potrf, kLower, n, a, m, work(), size, info);
    case trsm:
      return check(either<T>(cublasStrsm, cublasDtrsm)(
                       blas(), CUBLAS_SIDE_LEFT, routine.upper ? CUBLAS_FILL_MODE_UPPER : kLower,
                       CUBLAS_OP_N, routine.unit ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT, m, k,
                       &kOne, a, m, b, m),
                   "trsm");
    case getrf:
      INGOT_SOLVER(getrf_bufferSize, m, n, a, m, &size);
      return INGOT_SOLVER(getrf, m, n, a, m, work(), pivots, info);
    case getrs: return INGOT_SOLVER(getrs, CUBLAS_OP_N, n, k, a, m, pivots, b, m, info);
    case geqrf:
      INGOT_SOLVER(geqrf_bufferSize, m, n, a, m, &size);
      return INGOT_SOLVER(geqrf, m, n, a, m, values, work(), size, info);
    case orgqr:
      INGOT_SOLVER(orgqr_bufferSize, m, n, k, a, m, values, &size);
      return INGOT_SOLVER(orgqr, m, n, k, a, m, values, work(), size, info);
    case syevd:
      INGOT_SOLVER(syevd_bufferSize, CUSOLVER_EIG_MODE_VECTOR, kLower, n, a, m, values, &size);
      return INGOT_SOLVER(syevd, CUSOLVER_EIG_MODE_VECTOR, kLower, n, a, m, values, work(), size,
                          info);
    case gesvd:
      INGOT_SOLVER(gesvd_bufferSize, m, n, &size);
      return INGOT_SOLVER(gesvd, k == m ? 'A' : 'S', 'A', m, n, a, m, values, b, m,
                          pointer_to<T>(routine.c), n, work(), size, nullptr, info);
  }
#undef INGOT_SOLVER
}

}  // namespace ingot::gpu::cuda

// All that differs between OpenCL C 1.2 and CUDA C. Every generated program starts with this.

// The threads in a group, for every kernel.
#define GROUP $group

#ifdef __OPENCL_VERSION__

#pragma OPENCL FP_CONTRACT OFF
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
#define DEVICE static inline
#define GLOBAL __global
#define LOCAL __local
#define SHARED __local
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define GLOBAL_BARRIER() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define THREAD ((int)get_local_id(0))
#define BLOCK ((i64)get_group_id(0))
#define RAISE(flag) atomic_or(flag, 1)
#define MULTIPLY_HIGH mul_hi
#define BITS_OF_f32 as_uint
#define BITS_OF_f64 as_ulong
#define FROM_BITS as_float

#else

#define KERNEL extern "C" __global__ __launch_bounds__(GROUP) void
#define DEVICE static __device__ __forceinline__
#define GLOBAL
#define LOCAL
#define SHARED __shared__
#define BARRIER() __syncthreads()
#define GLOBAL_BARRIER() __syncthreads()
#define THREAD ((int)threadIdx.x)
#define BLOCK ((i64)blockIdx.x)
#define RAISE(flag) atomicOr(flag, 1)
#define MULTIPLY_HIGH __umulhi
#define BITS_OF_f32 __float_as_uint
#define BITS_OF_f64 (u64) __double_as_longlong
#define FROM_BITS __uint_as_float
#define INFINITY FROM_BITS(0x7f800000)
#define NAN FROM_BITS(0x7fc00000)

#endif

typedef long i64;
typedef unsigned long u64;
typedef unsigned int u32;
#define f32 float
#define f64 double

// For base/portable/. GPU compilers unroll its loops unasked.
#define GENERIC DEVICE
#define UNROLL
// All 64 bits of the product of two u32, without a 64-bit multiplication.
#define MULTIPLY_WIDE(a, b) ((u64)MULTIPLY_HIGH(a, b) << 32 | (a) * (b))

// For an array in local memory, so that four neighbours can be read at once.
#define ALIGNED __attribute__((aligned(16)))

// A literal of either precision, so that a float kernel holds no double.
#define LITERAL_f32(x) x##f
#define LITERAL_f64(x) x

// This thread's number in the whole launch.
#define INDEX (BLOCK * GROUP + THREAD)

// An array arrives as a buffer and an offset in bytes, since OpenCL has no pointers into a buffer.
#define IN(type, name) GLOBAL const type *name, i64 name##_offset
#define OUT(type, name) GLOBAL type *name, i64 name##_offset
#define SEEK(name) name += (u64)name##_offset / sizeof(*name)

#pragma once

// The .c files in this folder are the one source of some scalar functions for every device. They
// are written in what C++, OpenCL C and CUDA C have in common. This header compiles them as C++;
// the GPU back end pastes their text into its kernels.
//
// A function of fixed types starts with DEVICE. One for several types starts with GENERIC, calls
// its type `Lane`, and writes TYPED(name) for its own name and for those of other such functions.
// It writes a floating-point literal as REAL(0.5), so that a float32 kernel holds no double.

#include <math.h>

#include <cstdint>

// Outside `ingot`, whose functions of tensors would hide those of the C library.
namespace ingot_portable {

using i64 = std::int64_t;
using u64 = std::uint64_t;
using u32 = std::uint32_t;

#define DEVICE inline
#define GENERIC template <class Lane>
#define TYPED(name) name
#define REAL(x) Lane(x)
#define MULTIPLY_WIDE(a, b) (u64{a} * (b))
#define UNROLL _Pragma("GCC unroll 10")
#include "ingot/base/portable/generic.c"
#include "ingot/base/portable/integer.c"
#include "ingot/base/portable/philox.c"
#include "ingot/base/portable/special.c"
#undef DEVICE
#undef GENERIC
#undef TYPED
#undef REAL
#undef MULTIPLY_WIDE
#undef UNROLL

}  // namespace ingot_portable

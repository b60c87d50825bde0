#pragma once

// The kernels that are plain loops: conversions, integer arithmetic, and the C library's functions.

#include <cstdint>

#include "ingot/cpu/simd/simd.h"

namespace ingot::cpu {

/// The type in which values of `dtype` are computed: float32, float64 or int64.
constexpr DType lane_of(DType dtype) {
  if (dtype == float64) return float64;
  return is_integer(dtype) ? int64 : float32;
}

/// Counted in elements.
struct Strides {
  std::int64_t row;
  std::int64_t column;
};

/// Copies a rectangle of elements, converting each.
using Transfer = void (*)(const void* from, Strides from_strides, void* to, Strides to_strides,
                          std::int64_t rows, std::int64_t columns);

/// One of the two types must be a lane type.
Transfer transfer(DType from, DType to);

/// From one lane type to another.
Map conversion(DType from, DType to);

/// Rounds or wraps values in the lane type of `dtype` to those that `dtype` can hold.
Map narrowing(DType dtype);
/// Into the float32 lane, with one rounding.
Map float64_to_float16();

/// The loop for an elementwise op in a lane type. It throws if the table in scalar.cc has none.
Map scalar_map(Op op, DType lane);

Reducer integer_reducer(Op combine);

}  // namespace ingot::cpu

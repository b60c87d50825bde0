#pragma once

#include "ingot/cpu/simd/simd.h"

namespace ingot::cpu {

/// Copies a matrix of floats or doubles to contiguous rows that lie `to_stride` apart. It is fast
/// if the rows of `from` are contiguous, or its columns are.
template <class T>
void copy_matrix(Strided<T> from, std::int64_t rows, std::int64_t columns, T* to,
                 std::int64_t to_stride);

}  // namespace ingot::cpu

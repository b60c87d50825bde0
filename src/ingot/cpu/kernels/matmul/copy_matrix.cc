#include "ingot/cpu/kernels/matmul/copy_matrix.h"

#include <algorithm>
#include <cstring>

namespace ingot::cpu {
namespace {

/// Squares are transposed in vectors of 16 bytes, which every instruction set has.
template <class T>
constexpr std::int64_t kSide = 16 / sizeof(T);

/// Long strides are beyond the processor's foresight, so lines are asked for this many rows early.
constexpr std::int64_t kAhead = 8;

template <class T>
void transpose_square(const T* from, std::int64_t from_stride, T* to, std::int64_t to_stride) {
  using Vector [[gnu::vector_size(16)]] = T;
  Vector v[kSide<T>];
  for (int i = 0; i < kSide<T>; ++i) std::memcpy(&v[i], from + i * from_stride, sizeof(Vector));
  const auto store = [&](int i, Vector row) { std::memcpy(to + i * to_stride, &row, sizeof(row)); };
  if constexpr (kSide<T> == 2) {
    store(0, Vector{v[0][0], v[1][0]});
    store(1, Vector{v[0][1], v[1][1]});
  } else {
    const auto low = [](Vector a, Vector b) { return __builtin_shufflevector(a, b, 0, 4, 1, 5); };
    const auto high = [](Vector a, Vector b) { return __builtin_shufflevector(a, b, 2, 6, 3, 7); };
    store(0, low(low(v[0], v[2]), low(v[1], v[3])));
    store(1, high(low(v[0], v[2]), low(v[1], v[3])));
    store(2, low(high(v[0], v[2]), high(v[1], v[3])));
    store(3, high(high(v[0], v[2]), high(v[1], v[3])));
  }
}

template <class T>
void prefetch(const T* first, std::int64_t count) {
  for (std::int64_t i = 0; i < count; i += 4 * kSide<T>) __builtin_prefetch(first + i);
}

/// For sizes that are whole squares. It goes in tiles a cache line wide, which finish each line
/// that they write at once.
template <class T>
void transpose(const T* from, std::int64_t from_stride, std::int64_t rows, std::int64_t columns,
               T* to, std::int64_t to_stride) {
  constexpr std::int64_t kLine = 4 * kSide<T>;
  for (std::int64_t left = 0; left < columns; left += kLine) {
    const std::int64_t right = std::min(left + kLine, columns);
    for (std::int64_t i = 0; i < rows; i += kSide<T>) {
      for (std::int64_t j = left; j < right; j += kSide<T>)
        transpose_square(from + j * from_stride + i, from_stride, to + i * to_stride + j,
                         to_stride);
    }
  }
}

template <class T>
void copy_elements(Strided<T> from, std::int64_t rows, std::int64_t columns, T* to,
                   std::int64_t to_stride) {
  for (std::int64_t i = 0; i < rows; ++i) {
    for (std::int64_t j = 0; j < columns; ++j) to[i * to_stride + j] = *from.from(i, j).data;
  }
}

}  // namespace

template <class T>
void copy_matrix(Strided<T> from, std::int64_t rows, std::int64_t columns, T* to,
                 std::int64_t to_stride) {
  const std::int64_t width = columns / kSide<T> * kSide<T>;
  if (from.column_stride == 1) {
    for (std::int64_t i = 0; i < rows; ++i) {
      const std::int64_t later = std::min(i + kAhead, rows - 1);
      prefetch(from.from(later, 0).data, width);
      prefetch(to + later * to_stride, width);
      for (std::int64_t j = 0; j < width; j += kSide<T>)
        std::memcpy(to + i * to_stride + j, from.from(i, j).data, kSide<T> * sizeof(T));
    }
  } else {
    const std::int64_t height = from.row_stride == 1 ? rows / kSide<T> * kSide<T> : 0;
    transpose(from.data, from.column_stride, height, width, to, to_stride);
    copy_elements(from.from(height, 0), rows - height, width, to + height * to_stride, to_stride);
  }
  copy_elements(from.from(0, width), rows, columns - width, to + width, to_stride);
}

template void copy_matrix(Strided<float>, std::int64_t, std::int64_t, float*, std::int64_t);
template void copy_matrix(Strided<double>, std::int64_t, std::int64_t, double*, std::int64_t);

}  // namespace ingot::cpu

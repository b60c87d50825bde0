#pragma once

// Substitution, which is the bulk of Cholesky, of its gradient, of LU and of every solve.
//
// They all cut a matrix into chunks of a few columns and keep each chunk dense. The matmul's
// register tile then reads it as it lies, and a chunk stays in the cache of the thread that owns
// it. Nothing is inverted, so the errors are those of plain substitution.

#include <algorithm>

#include "ingot/base/memory.h"
#include "ingot/cpu/runtime/thread_pool.h"
#include "ingot/cpu/simd/simd.h"

namespace ingot::cpu {

/// The most columns in a chunk, and the rows in a block of it: whole strips and whole vectors.
inline constexpr std::int64_t kChunk = 48;

/// Block `index` of [0, total).
inline Range block_of(std::int64_t total, std::int64_t index) {
  return {index * kChunk, std::min(total, (index + 1) * kChunk)};
}

template <class T>
Strided<T> transposed(Strided<T> a) {
  return {a.data, a.column_stride, a.row_stride};
}

enum class Diagonal : std::uint8_t {
  given,
  unit,
  root,  // Cholesky's: the root of what is left in the chunk's own diagonal, or else NaN
};

struct Triangle {
  bool upper = false;
  Diagonal diagonal = Diagonal::given;
};

/// A handle to `height` rows of `width` columns, each padded to whole vectors.
///
/// A `band` is the rows of a matrix of coefficients that go with a block of the chunk's rows: its
/// row 0 belongs to the block's first, and its column q multiplies row q of the chunk.
template <class T>
class Chunk {
 public:
  static std::int64_t bytes(std::int64_t height) {
    return height * kChunk * std::int64_t{sizeof(T)};
  }

  Chunk(const Simd& simd, std::byte* memory, std::int64_t height, std::int64_t width);

  T* row(std::int64_t index) const { return data_ + index * stride_; }
  /// Its columns, as the rows of a matrix.
  Strided<T> as_band() const { return {data_, 1, stride_}; }

  /// Fills `rows` from the first rows of `from`.
  void load(Range rows, Strided<T> from) const;
  /// Copies the whole chunk to rows that lie `row_stride` apart.
  void store(T* to, std::int64_t row_stride) const;

  /// row(to) -= factor * row(from).
  void subtract(std::int64_t to, T factor, std::int64_t from) const;
  void divide(std::int64_t index, T divisor) const;

  /// Subtracts from each row of `block` the rows `known`, weighted by the band.
  void eliminate(Range block, Strided<T> band, Range known) const;
  /// Solves for the rows of `block`, given all those above it (for an upper triangle, below it).
  void substitute(Range block, Strided<T> band, Triangle triangle) const;

 private:
  const MatmulKernels<T>* kernels_;
  T* data_;
  std::int64_t height_;
  std::int64_t width_;
  std::int64_t stride_;
};

extern template class Chunk<float>;
extern template class Chunk<double>;

}  // namespace ingot::cpu

#include "ingot/cpu/kernels/linalg/chunk.h"

#include <cmath>
#include <limits>

#include "ingot/cpu/kernels/matmul/copy_matrix.h"
#include "ingot/cpu/kernels/matmul/gemm.h"

namespace ingot::cpu {
namespace {

/// This many rows of a chunk, and of a band, stay in the first-level cache for a whole block.
constexpr std::int64_t kDepth = 64;

/// Up to `size` elements of `range` after the first `done`, counted from its end if `backward`.
Range piece_of(Range range, std::int64_t done, std::int64_t size, bool backward) {
  const std::int64_t until = std::min(done + size, range.size());
  return backward ? Range{range.end - until, range.end - done}
                  : Range{range.begin + done, range.begin + until};
}

/// What comes before `piece` on the way through `range`.
Range before(Range piece, Range range, bool backward) {
  return backward ? Range{piece.end, range.end} : Range{range.begin, piece.begin};
}

}  // namespace

template <class T>
Chunk<T>::Chunk(const Simd& simd, std::byte* memory, std::int64_t height, std::int64_t width)
    : kernels_(&matmul_kernels<T>(simd)),
      data_(reinterpret_cast<T*>(memory)),
      height_(height),
      width_(width),
      stride_(round_up(width, kernels_->lanes)) {}

template <class T>
void Chunk<T>::load(Range rows, Strided<T> from) const {
  T* const to = row(rows.begin);
  // Stale bits in the padding would be harmless, but may be subnormal and slow.
  if (width_ < stride_) std::fill_n(to, rows.size() * stride_, T{0});
  copy_matrix(from, rows.size(), width_, to, stride_);
}

template <class T>
void Chunk<T>::store(T* to, std::int64_t row_stride) const {
  copy_matrix<T>({data_, stride_, 1}, height_, width_, to, row_stride);
}

template <class T>
void Chunk<T>::subtract(std::int64_t to, T factor, std::int64_t from) const {
  T* __restrict const target = row(to);
  const T* __restrict const source = row(from);
  for (std::int64_t j = 0; j < width_; ++j) target[j] -= factor * source[j];
}

template <class T>
void Chunk<T>::divide(std::int64_t index, T divisor) const {
  T* const target = row(index);
  for (std::int64_t j = 0; j < width_; ++j) target[j] /= divisor;
}

template <class T>
void Chunk<T>::eliminate(Range block, Strided<T> band, Range known) const {
  if (known.size() == 0) return;
  interruption_point();
  alignas(kAlignment) T sums[kChunk * kChunk];
  for (std::int64_t along = known.begin; along < known.end; along += kDepth) {
    const Panels<T> panels{row(along), stride_, kernels_->panel_width};
    for (std::int64_t i = 0; i < block.size(); i += kStripRows) {
      kernels_->strip(band.from(i, along), panels, sums + i * stride_, stride_,
                      std::min(kStripRows, block.size() - i), std::min(kDepth, known.end - along),
                      stride_, along > known.begin);
    }
  }
  T* const target = row(block.begin);
  for (std::int64_t i = 0; i < block.size() * stride_; ++i) target[i] -= sums[i];
}

// The same step at three sizes: the block, a strip of it, a row of that.
template <class T>
void Chunk<T>::substitute(Range block, Strided<T> band, Triangle triangle) const {
  const bool upper = triangle.upper;
  eliminate(block, band, before(block, {0, height_}, upper));
  for (std::int64_t done = 0; done < block.size(); done += kStripRows) {
    const Range strip = piece_of(block, done, kStripRows, upper);
    eliminate(strip, band.from(strip.begin - block.begin, 0), before(strip, block, upper));
    for (std::int64_t step = 0; step < strip.size(); ++step) {
      const Range own = piece_of(strip, step, 1, upper);
      const std::int64_t i = own.begin;
      const auto coefficient = [&](std::int64_t q) { return *band.from(i - block.begin, q).data; };
      const Range known = before(own, strip, upper);
      for (std::int64_t q = known.begin; q < known.end; ++q) subtract(i, coefficient(q), q);
      if (triangle.diagonal == Diagonal::given) divide(i, coefficient(i));
      if (triangle.diagonal == Diagonal::root) {
        T& pivot = row(i)[i - block.begin];
        const bool positive = pivot > 0 && std::isfinite(pivot);
        const T root = positive ? std::sqrt(pivot) : std::numeric_limits<T>::quiet_NaN();
        divide(i, root);
        pivot = root;
      }
    }
  }
}

template class Chunk<float>;
template class Chunk<double>;

}  // namespace ingot::cpu

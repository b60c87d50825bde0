#include "ingot/cpu/gemm.h"

#include <algorithm>
#include <cstring>

#include "ingot/base/memory.h"

namespace ingot::cpu {
namespace {

/// A strip of A, six rows of this depth, stays in the first-level cache while the panels of a block
/// of B stream past it from the second.
constexpr std::int64_t kDeepest = 320;
constexpr std::int64_t kPackedBytes = 256 << 10;
/// Where partial sums wait in scratch memory, the most rows of them.
constexpr std::int64_t kHighest = 384;
/// A transposed A is packed this many strips at a time, so that whole cache lines of it are used.
constexpr std::int64_t kPackedStrips = 8;

/// The size of equal pieces of `total`, each at most `most` and a multiple of `grain`.
std::int64_t even_piece(std::int64_t total, std::int64_t most, std::int64_t grain) {
  total = std::max<std::int64_t>(total, 1);
  return round_up(ceil_div(total, ceil_div(total, most / grain * grain)), grain);
}

/// Copies strips whose columns are contiguous, each to a run of its own.
template <class T>
void pack_strips(Strided<T> a, std::int64_t strips, std::int64_t k, T* packed) {
  constexpr std::int64_t kAhead = 8;  // the processor does not foresee such long strides
  for (std::int64_t i = 0; i < k; ++i) {
    for (std::int64_t s = 0; s < strips; ++s) {
      __builtin_prefetch(a.from(s * kStripRows, std::min(i + kAhead, k - 1)).data);
      std::memcpy(packed + (s * k + i) * kStripRows, a.from(s * kStripRows, i).data,
                  kStripRows * sizeof(T));
    }
  }
}

}  // namespace

template <class T>
Gemm<T>::Gemm(const Simd& simd, std::int64_t m, std::int64_t n, std::int64_t k, bool packed)
    : kernels_(&matmul_kernels<T>(simd)),
      k_(k),
      packed_(packed),
      depth_(even_piece(k, kDeepest, 4)),
      width_(
          even_piece(n, std::min<std::int64_t>(kPackedBytes / (depth_ * sizeof(T)), 1024), kBlock)),
      height_(k <= depth_ ? std::max<std::int64_t>(m, 1) : even_piece(m, kHighest, kStripRows)) {}

template <class T>
std::int64_t Gemm<T>::packed_elements() const {
  return depth_ * width_ + round_up(depth_ * kStripRows * kPackedStrips, kBlock);
}

template <class T>
std::int64_t Gemm<T>::scratch_bytes(bool finishing) const {
  const std::int64_t waiting_rows = !finishing ? 0 : k_ <= depth_ ? kStripRows : height_;
  return (packed_elements() + waiting_rows * width_) * std::int64_t{sizeof(T)};
}

/// `target(row)` is where the strip from that row goes; `done(row, rows)` is told when it is whole.
template <class T>
template <class Target, class Done>
void Gemm<T>::multiply_block(Strided<T> a, Strided<T> b, std::int64_t m, std::int64_t n,
                             std::int64_t c_stride, T* room, bool accumulate, const Target& target,
                             const Done& done) const {
  const std::int64_t panel = kernels_->panel_width;
  const std::int64_t strips = ceil_div(m, kStripRows);
  // Packing pays only for what is read many times, or that the tile cannot read as it lies.
  const bool pack_b =
      b.column_stride != 1 || n % kernels_->lanes != 0 || (strips > 3 && b.row_stride > 4 * panel);
  const bool pack_a = a.row_stride == 1 && a.column_stride > kBlock;
  T* const packed_a = room + depth_ * width_;

  for (std::int64_t along = 0; along == 0 || along < k_; along += depth_) {
    const std::int64_t k = std::min(depth_, k_ - along);
    Panels<T> panels{b.from(along, 0).data, b.row_stride, packed_ ? k_ * panel : panel};
    if (pack_b && !packed_) {
      kernels_->pack(b.from(along, 0), k, n, room);
      panels = {room, panel, k * panel};
    }
    for (std::int64_t row = 0, left = strips; left > 0; --left) {
      // Two strips of four rows are faster than one of six and one of two.
      const std::int64_t rows = left > 3 ? kStripRows : ceil_div(m - row, left);
      Strided<T> strip = a.from(row, along);
      if (pack_a && left > 3) {
        const std::int64_t place = (strips - left) % kPackedStrips;
        if (place == 0) pack_strips(strip, std::min(kPackedStrips, left - 3), k, packed_a);
        strip = {packed_a + place * k * kStripRows, 1, kStripRows};
      }
      kernels_->strip(strip, panels, target(row), c_stride, rows, k, n, accumulate || along > 0);
      if (along + k == k_) done(row, rows);
      row += rows;
    }
  }
}

template <class T>
void Gemm<T>::multiply(Strided<T> a, Strided<T> b, T* c, std::int64_t c_stride, std::int64_t m,
                       std::int64_t n, std::byte* scratch, bool accumulate) const {
  for (std::int64_t column = 0; column < n; column += width_) {
    multiply_block(
        a, b.from(0, column), m, std::min(width_, n - column), c_stride,
        reinterpret_cast<T*>(scratch), accumulate,
        [&](std::int64_t row) { return c + row * c_stride + column; },
        [](std::int64_t, std::int64_t) {});
  }
}

template <class T>
void Gemm<T>::multiply(Strided<T> a, Strided<T> b, std::int64_t m, std::int64_t n,
                       std::byte* scratch, const Finish& finish) const {
  T* const room = reinterpret_cast<T*>(scratch);
  T* const waiting = room + packed_elements();
  for (std::int64_t column = 0; column < n; column += width_) {
    const std::int64_t columns = std::min(width_, n - column);
    const auto target = [&](std::int64_t row) {
      return waiting + (k_ <= depth_ ? 0 : row * columns);
    };
    for (std::int64_t top = 0; top < m; top += height_) {
      multiply_block(a.from(top, 0), b.from(0, column), std::min(height_, m - top), columns,
                     columns, room, false, target, [&](std::int64_t row, std::int64_t rows) {
                       finish(top + row, rows, column, columns, target(row));
                     });
    }
  }
}

template class Gemm<float>;
template class Gemm<double>;

}  // namespace ingot::cpu

#pragma once

// The vector kernels under convolution. All strides and offsets count elements.

#include <algorithm>
#include <array>
#include <concepts>

#include "ingot/base/memory.h"
#include "ingot/cpu/simd/simd.h"

namespace ingot::cpu {

/// A matrix that is never written out: element (r, k) is data[rows[r] + columns[k]]. With pixels in
/// one table and the taps of a filter in the other, it is the patches of an image, or their
/// transpose.
template <class T>
struct Patches {
  const T* data;
  const std::int64_t* rows;
  const std::int64_t* columns;
};

/// Where a product goes: row r of panel p starts at data + rows[r] * row_stride + p * panel_stride.
template <class T>
struct Scattered {
  T* data;
  const std::int64_t* rows;
  std::int64_t row_stride;
  std::int64_t panel_stride;
};

/// A square of pixels, each a run of channels.
template <class T>
struct PixelSquare {
  T* data;
  std::int64_t row_stride;
  std::int64_t column_stride;
};

/// A queue of memory to prefetch. Each register tile prefetches a few cache lines of it, so that
/// the later copy of a window, or store of a result, does not stall.
class Lookahead {
 public:
  void add(const std::byte* data, std::int64_t bytes) {
    if (count_ < std::ssize(runs_)) runs_[count_++] = {data, bytes};
  }

  void fetch(std::int64_t lines) {
    if (next_ == count_) return;
    auto& [data, bytes] = runs_[next_];
    const std::int64_t taken = std::min(bytes, lines * kAlignment);
    for (std::int64_t i = 0; i < taken; i += kAlignment) __builtin_prefetch(data + i, 0, 2);
    data += taken;
    bytes -= taken;
    if (bytes == 0) ++next_;
  }

 private:
  struct Run {
    const std::byte* data;
    std::int64_t bytes;
  };
  std::array<Run, 8> runs_{};
  int count_ = 0;
  int next_ = 0;
};

template <class T>
struct ConvolutionKernels {
  /// c = a * b, or c += a * b, for an m x k matrix a. It reads b in whole vectors.
  using Multiply = void (*)(const Patches<T>& a, const Panels<T>& b, const Scattered<T>& c,
                            std::int64_t m, std::int64_t k, std::int64_t n, bool accumulate,
                            Lookahead& ahead);
  Multiply multiply;
  /// The same, but column j of the product has a matrix of its own, which lies j elements after a.
  /// It reads those in whole vectors too.
  Multiply multiply_depthwise;
  /// For few columns. Here an element of a or b is a whole vector, a panel of b is one column, and
  /// two elements multiply as a dot product.
  Multiply multiply_narrow;

  /// Winograd's transforms, of `n` channels, which are read in whole vectors. Only the first `rows`
  /// and `columns` of the result are written.
  using Transform = void (*)(const PixelSquare<const T>& from, const PixelSquare<T>& to,
                             std::int64_t n, std::int64_t rows, std::int64_t columns);
  Transform from_inputs;   // 6 x 6 to 6 x 6
  Transform from_filter;   // 3 x 3 to 6 x 6
  Transform from_outputs;  // 4 x 4 to 6 x 6
  Transform to_filter;     // 6 x 6 to 3 x 3
  Transform to_outputs;    // 6 x 6 to 4 x 4
};

struct ConvolutionSimd {
  ConvolutionKernels<float> f32;
  ConvolutionKernels<double> f64;
};

template <class T>
const ConvolutionKernels<T>& convolution_kernels(const Simd& simd) {
  if constexpr (std::same_as<T, float>) {
    return simd.convolution->f32;
  } else {
    return simd.convolution->f64;
  }
}

}  // namespace ingot::cpu

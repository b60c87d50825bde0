#pragma once

// The vector kernels under convolution. All strides and offsets count elements.

#include <concepts>

#include "ingot/cpu/simd.h"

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
struct Square {
  T* data;
  std::int64_t row_stride;
  std::int64_t column_stride;
};

template <class T>
struct ConvolutionKernels {
  /// c = a * b, or c += a * b, for an m x k matrix a. It reads b in whole vectors.
  using Multiply = void (*)(const Patches<T>& a, const Panels<T>& b, const Scattered<T>& c,
                            std::int64_t m, std::int64_t k, std::int64_t n, bool accumulate);
  Multiply multiply;
  /// The same, but column j of the product has a matrix of its own, which lies j elements after a.
  /// It reads those in whole vectors too.
  Multiply multiply_depthwise;

  /// Winograd's transforms, of `n` channels, which are read in whole vectors. Only the first `rows`
  /// and `columns` of the result are written.
  using Transform = void (*)(const Square<const T>& from, const Square<T>& to, std::int64_t n,
                             std::int64_t rows, std::int64_t columns);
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

// The register tile of matmul-inl.h, with a left operand that is read through tables of offsets.
//
// One table lookup serves a whole column of the tile. So it costs the same whether a pixel has one
// channel or a thousand, and a tile's rows may run on from one line or image to the next.

#if defined(INGOT_CPU_CONVOLUTION_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef INGOT_CPU_CONVOLUTION_INL_H_
#undef INGOT_CPU_CONVOLUTION_INL_H_
#else
#define INGOT_CPU_CONVOLUTION_INL_H_
#endif

#include "ingot/cpu/simd/convolution_simd.h"
#include "ingot/cpu/simd/matmul-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ingot::cpu::HWY_NAMESPACE {

/// Asking for more at once than the processor has room to wait for would stall it.
constexpr std::int64_t kMostLinesAhead = 20;

/// `rows` x `n` of the product, at most kRows x kVectors. Spare rows repeat the last.
template <bool kDepthwise, int kRows, int kVectors, class T>
HWY_INLINE void patch_tile(const Patches<T>& a, const T* b, std::int64_t b_stride,
                           const Scattered<T>& c, std::int64_t rows, std::int64_t k, std::int64_t n,
                           bool accumulate) {
  using V = Vec<T>;
  const T* left[kRows];
  V sums[kRows][kVectors];
#pragma GCC unroll 6
  for (int r = 0; r < kRows; ++r) {
    left[r] = a.data + a.rows[std::min<std::int64_t>(r, rows - 1)];
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::Zero(Tag<T>());
  }
#pragma GCC unroll 2
  for (const std::int64_t* column = a.columns; column != a.columns + k; ++column, b += b_stride) {
    V right[kVectors];
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) right[v] = load(b + v * kLanes<T>);
#pragma GCC unroll 6
    for (int r = 0; r < kRows; ++r) {
      const T* const at = left[r] + *column;
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) {
        const V factor = kDepthwise ? load(at + v * kLanes<T>) : hn::Set(Tag<T>(), *at);
        sums[r][v] = hn::MulAdd(factor, right[v], sums[r][v]);
      }
    }
  }
  // Vector stores may alias anything, so the compiler would load these again after each.
  const auto [first, places, stride, unused] = c;
#pragma GCC unroll 6
  for (int r = 0; r < kRows; ++r) {
    if (r == rows) break;
    T* const to = first + places[r] * stride;
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      T* const at = to + v * kLanes<T>;
      const std::int64_t count = n - v * kLanes<T>;
      store_some(accumulate ? load_some(at, count, T{0}) + sums[r][v] : sums[r][v], at, count);
    }
  }
}

/// A tile at the edge of the product, with no more rows and vectors than it needs.
template <bool kDepthwise, int kRows, int kVectors, class T>
HWY_NOINLINE void edge_tile(const Patches<T>& a, const T* b, std::int64_t b_stride,
                            const Scattered<T>& c, std::int64_t rows, std::int64_t k,
                            std::int64_t n, bool accumulate) {
  if constexpr (kVectors > 1) {
    if (n <= (kVectors - 1) * kLanes<T>)
      return edge_tile<kDepthwise, kRows, kVectors - 1>(a, b, b_stride, c, rows, k, n, accumulate);
  }
  patch_tile<kDepthwise, kRows, kVectors>(a, b, b_stride, c, rows, k, n, accumulate);
}

/// Runs strips of kRows rows, `m` rows in all, past the panels of b.
template <bool kDepthwise, int kRows, class T>
HWY_NOINLINE void patch_strips(const Patches<T> a, const Panels<T> b, const Scattered<T> c,
                               std::int64_t m, std::int64_t k, std::int64_t n, bool accumulate,
                               Lookahead& ahead) {
  constexpr std::int64_t kWidth = kPanelWidth<T>;
  const std::int64_t lines = std::min(k / 2 + 2, kMostLinesAhead);
  for (std::int64_t row = 0; row < m; row += kRows) {
    for (std::int64_t panel = 0; panel * kWidth < n; ++panel) {
      ahead.fetch(lines);
      const Patches<T> left{a.data + (kDepthwise ? panel * kWidth : 0), a.rows + row, a.columns};
      const T* const right = b.data + panel * b.panel_stride;
      const Scattered<T> to{c.data + panel * c.panel_stride, c.rows + row, c.row_stride, 0};
      const std::int64_t width = n - panel * kWidth;
      if (HWY_LIKELY(row + kRows <= m && width >= kWidth)) {
        patch_tile<kDepthwise, kRows, kTileVectors>(left, right, b.row_stride, to, kRows, k, kWidth,
                                                    accumulate);
      } else {
        edge_tile<kDepthwise, kRows, kTileVectors>(Patches<T>(left), right, b.row_stride,
                                                   Scattered<T>(to), m - row, k, width, accumulate);
      }
    }
  }
}

/// Patches overlap, so it is b that stays in the first-level cache, while all strips of a pass by.
/// The order of the sums depends on k alone.
template <bool kDepthwise, class T>
void multiply_patches(const Patches<T>& a, const Panels<T>& b, const Scattered<T>& c,
                      std::int64_t m, std::int64_t k, std::int64_t n, bool accumulate,
                      Lookahead& ahead) {
  constexpr std::int64_t kDeepest = 288;
  constexpr std::int64_t kWidth = kPanelWidth<T>;
  // Two strips of four rows are faster than one of six and one of two.
  constexpr std::int64_t kLastRows[kStripRows] = {0, 7, 8, 3, 4, 0};
  const std::int64_t last = std::min(m, kLastRows[m % kStripRows]);
  for (std::int64_t along = 0; along == 0 || along < k; along += kDeepest) {
    const std::int64_t depth = std::min(kDeepest, k - along);
    const std::int64_t panels = n <= kWidth ? 1 : kDeepest / std::max<std::int64_t>(depth, 1);
    const bool adds = accumulate || along > 0;
    for (std::int64_t panel = 0; panel * kWidth < n; panel += panels) {
      const std::int64_t width = std::min(panels * kWidth, n - panel * kWidth);
      Patches<T> left{a.data + (kDepthwise ? panel * kWidth : 0), a.rows, a.columns + along};
      const Panels<T> right{b.data + panel * b.panel_stride + along * b.row_stride, b.row_stride,
                            b.panel_stride};
      Scattered<T> to{c.data + panel * c.panel_stride, c.rows, c.row_stride, c.panel_stride};
      patch_strips<kDepthwise, kStripRows>(left, right, to, m - last, depth, width, adds, ahead);
      if (last == 0) continue;
      left.rows += m - last;
      to.rows += m - last;
      patch_strips<kDepthwise, 4>(left, right, to, last, depth, width, adds, ahead);
    }
  }
}

template <class T>
void multiply_narrow(const Patches<T>& a, const Panels<T>& b, const Scattered<T>& c, std::int64_t m,
                     std::int64_t k, std::int64_t n, bool accumulate, Lookahead& ahead) {
  constexpr int kRows = 8;  // enough sums to hide the latency of a multiply-add
  for (std::int64_t row = 0; row < m; row += kRows) {
    const T* left[kRows];
#pragma GCC unroll 8
    for (int r = 0; r < kRows; ++r) left[r] = a.data + a.rows[std::min(row + r, m - 1)];
    for (std::int64_t j = 0; j < n; ++j) {
      // A short sum leaves no time to spare, and the processor sees for itself that it streams.
      if (k > kRows) ahead.fetch(kMostLinesAhead);
      Vec<T> sums[kRows];
      set_to_zero(sums);
      for (std::int64_t i = 0; i < k; ++i) {
        const Vec<T> right = load(b.data + j * b.panel_stride + i * b.row_stride);
#pragma GCC unroll 8
        for (int r = 0; r < kRows; ++r)
          sums[r] = hn::MulAdd(load(left[r] + a.columns[i]), right, sums[r]);
      }
#pragma GCC unroll 8
      for (int r = 0; r < kRows; ++r) {
        if (row + r == m) break;
        const T sum = hn::GetLane(hn::SumOfLanes(Tag<T>(), sums[r]));
        T& to = c.data[c.rows[row + r] * c.row_stride + j];
        to = accumulate ? to + sum : sum;
      }
    }
  }
}

}  // namespace ingot::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

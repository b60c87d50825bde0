// Sums, products, maxima and minima. Threads never change the order of operations.

#if defined(INGOT_CPU_FOLD_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef INGOT_CPU_FOLD_INL_H_
#undef INGOT_CPU_FOLD_INL_H_
#else
#define INGOT_CPU_FOLD_INL_H_
#endif

#include <cmath>
#include <functional>
#include <numeric>

#include "ingot/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ingot::cpu::HWY_NAMESPACE {

template <Op kCombine, class V>
HWY_INLINE V combine(V a, V b) {
  if constexpr (kCombine == Op::add) return a + b;
  if constexpr (kCombine == Op::multiply) return a * b;
  return kCombine == Op::maximum ? maximum(a, b) : minimum(a, b);
}

template <Op kCombine, class T>
constexpr T kIdentity = kCombine == Op::add        ? T{0}
                        : kCombine == Op::multiply ? T{1}
                        : kCombine == Op::maximum  ? -kInfinity<T>
                                                   : kInfinity<T>;

/// The combination of the lanes of `v`.
template <Op kCombine, class V>
HWY_INLINE Lane<V> across(V v) {
#if HWY_TARGET != HWY_SCALAR
  constexpr hn::DFromV<V> kTag;
  if constexpr (hn::MaxLanes(kTag) > 1) {
    const hn::Half<hn::DFromV<V>> half;
    return across<kCombine>(combine<kCombine>(hn::LowerHalf(half, v), hn::UpperHalf(half, v)));
  }
#endif
  return hn::GetLane(v);
}

/// In bytes. One stream alone does not keep enough reads in flight to fill the memory bus.
constexpr std::size_t kReadAhead = 2048;

/// The address may lie past the end of the data, so it is not formed as a pointer into it.
HWY_INLINE void prefetch(const void* base, std::size_t bytes) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(base) + bytes));
}

template <Op kCombine, class T>
HWY_INLINE T reduce_row(const T* in, std::int64_t n) {
  constexpr std::int64_t kN = kLanes<T>;
  constexpr int kChains = 8;  // enough to hide the latency of each operation
  Vec<T> total = splat<Vec<T>>(kIdentity<kCombine, T>);
  std::int64_t i = 0;
  if (n >= kChains * kN) {
    Vec<T> chains[kChains];
    for (int c = 0; c < kChains; ++c) chains[c] = load(in + c * kN);
    for (i = kChains * kN; i + kChains * kN <= n; i += kChains * kN) {
      // NOLINTNEXTLINE(bugprone-sizeof-expression): it counts bytes
      for (std::size_t line = 0; line < sizeof chains; line += 64)
        prefetch(in + i, kReadAhead + line);
      for (int c = 0; c < kChains; ++c)
        chains[c] = combine<kCombine>(chains[c], load(in + i + c * kN));
    }
    for (int c = 0; c < kChains; c += 2)
      total = combine<kCombine>(total, combine<kCombine>(chains[c], chains[c + 1]));
  }
  for (; i + kN <= n; i += kN) total = combine<kCombine>(total, load(in + i));
  if (i == n) return across<kCombine>(total);

  // The tail is the end of one last whole vector, where there is room for one.
  const Vec<T> identity = splat<Vec<T>>(kIdentity<kCombine, T>);
  const Vec<T> tail =
      n < kN ? load_some(in, n, kIdentity<kCombine, T>)
             : hn::IfThenElse(hn::FirstN(Tag<T>(), kN - (n - i)), identity, load(in + n - kN));
  return across<kCombine>(combine<kCombine>(total, tail));
}

template <Op kCombine, class T>
void reduce_rows(const void* in, std::int64_t stride, std::int64_t rows, std::int64_t n,
                 void* out) {
  for (std::int64_t row = 0; row < rows; ++row) {
    const T* const first = static_cast<const T*>(in) + row * stride;
    T total = reduce_row<kCombine>(first, n);
    // One lane's product can leave the range where that of neighbours stays within it.
    if (kCombine == Op::multiply && !std::isnormal(total))
      total = std::accumulate(first, first + n, T{1}, std::multiplies());
    static_cast<T*>(out)[row] = total;
  }
}

template <Op kCombine, int kRows, class T>
HWY_INLINE void reduce_band(const T* in, std::int64_t stride, std::int64_t n, T* total) {
  for (std::int64_t i = 0; i < n; i += kLanes<T>) {
    Vec<T> v = load_some(total + i, n - i, T{0});
#pragma GCC unroll 4
    for (int r = 0; r < kRows; ++r)
      v = combine<kCombine>(v, load_some(in + r * stride + i, n - i, T{0}));
    store_some(v, total + i, n - i);
  }
}

/// Four rows at a time save stores, and give the prefetcher four streams. The order stays row by
/// row.
template <Op kCombine, class T>
void reduce_columns(const void* in, std::int64_t stride, std::int64_t rows, std::int64_t n,
                    void* total) {
  const T* row = static_cast<const T*>(in);
  for (; rows >= 4; rows -= 4, row += 4 * stride)
    reduce_band<kCombine, 4>(row, stride, n, static_cast<T*>(total));
  for (; rows > 0; --rows, row += stride)
    reduce_band<kCombine, 1>(row, stride, n, static_cast<T*>(total));
}

template <Op kCombine, class T>
constexpr Reducer kReducer = {reduce_rows<kCombine, T>, reduce_columns<kCombine, T>};

template <class T>
Reducer reducer(Op op) {
  switch (op) {
    case Op::add: return kReducer<Op::add, T>;
    case Op::multiply: return kReducer<Op::multiply, T>;
    case Op::maximum: return kReducer<Op::maximum, T>;
    default: return kReducer<Op::minimum, T>;
  }
}

template <class T>
void argmax_columns(const void* in, std::int64_t n, std::int64_t stride, std::int64_t columns,
                    std::int64_t* out) {
  using V = Vec<T>;
  for (std::int64_t next = 0; next < columns; next += kLanes<T>) {
    // The last vector overlaps the one before it, where there is one.
    const std::int64_t first = std::max<std::int64_t>(std::min(next, columns - kLanes<T>), 0);
    const std::int64_t count = std::min(columns, kLanes<T>);
    const T* x = static_cast<const T*>(in) + first;
    V largest = load_some(x, count, T{0});
    V best = splat<V>(0);
    V row = best;
    for (std::int64_t i = 1; i < n; ++i) {
      const V value = load_some(x + i * stride, count, T{0});
      const auto keeps = hn::Or(hn::Le(value, largest), hn::IsNaN(largest));
      row = row + splat<V>(1);
      largest = hn::IfThenElse(keeps, largest, value);
      best = hn::IfThenElse(keeps, best, row);
    }
    T rows[kLanes<T>];
    store(best, rows);
    for (std::int64_t j = 0; j < count; ++j) out[first + j] = static_cast<std::int64_t>(rows[j]);
  }
}

}  // namespace ingot::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

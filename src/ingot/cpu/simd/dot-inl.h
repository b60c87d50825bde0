// Products of single vectors, for operands that lie too irregularly for the register tile.

#if defined(INGOT_CPU_DOT_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef INGOT_CPU_DOT_INL_H_
#undef INGOT_CPU_DOT_INL_H_
#else
#define INGOT_CPU_DOT_INL_H_
#endif

#include "ingot/cpu/simd/reduce-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ingot::cpu::HWY_NAMESPACE {

template <class T>
void add_scaled(T scale, const T* HWY_RESTRICT from, std::int64_t n, T* HWY_RESTRICT to) {
  const Vec<T> factor = hn::Set(Tag<T>(), scale);
  std::int64_t i = 0;
#pragma GCC unroll 4
  for (; i + kLanes<T> <= n; i += kLanes<T>)
    store(hn::MulAdd(factor, load(from + i), load(to + i)), to + i);
  for (; i < n; ++i) to[i] += scale * from[i];
}

template <class T>
T dot(const T* a, const T* b, std::int64_t n) {
  constexpr std::int64_t kSums = 4;  // independent, to hide the latency of a multiply-add
  Vec<T> sums[kSums];
  set_to_zero(sums);
  std::int64_t i = 0;
  while (i + kSums * kLanes<T> <= n) {
    for (Vec<T>& sum : sums) {
      sum = hn::MulAdd(load(a + i), load(b + i), sum);
      i += kLanes<T>;
    }
  }
  T total = across<Op::add>((sums[0] + sums[1]) + (sums[2] + sums[3]));
  for (; i < n; ++i) total += a[i] * b[i];
  return total;
}

}  // namespace ingot::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

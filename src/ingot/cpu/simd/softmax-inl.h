// softmax, log_softmax and logsumexp, in three passes over values that are still in cache:
// the maximum, the sum of exponentials, the result.

#if defined(INGOT_CPU_SOFTMAX_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef INGOT_CPU_SOFTMAX_INL_H_
#undef INGOT_CPU_SOFTMAX_INL_H_
#else
#define INGOT_CPU_SOFTMAX_INL_H_
#endif

#include "ingot/cpu/simd/math-inl.h"
#include "ingot/cpu/simd/reduce-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ingot::cpu::HWY_NAMESPACE {

/// What to subtract before exponentiating: the maximum, unless that is infinite.
template <class V>
HWY_INLINE V shift_for(V highest) {
  return hn::IfThenZeroElse(hn::IsInf(highest), highest);
}

/// The maximum's term is 1, beside which small terms would round away, and a logarithm near 0 with
/// them. So such a sum leaves that term out. `owed` is 1 in the lanes that have yet to do so.
template <class V>
HWY_INLINE V without_first_one(V term, V& owed) {
  const V paid = hn::IfThenElseZero(hn::Eq(term, owed), owed);
  owed = owed - paid;
  return term - paid;
}

/// What the last pass needs of the sum, which for a logarithm is given less 1. A sum of 0, from
/// nothing but -inf, must not give NaN.
template <class V>
HWY_INLINE V last_pass_term(Op op, V sum, V shift) {
  if (op == Op::softmax) return hn::IfThenZeroElse(hn::Eq(sum, splat<V>(0)), splat<V>(1) / sum);
  if (op == Op::logsumexp) return log1p(sum) + shift;
  return hn::IfThenZeroElse(hn::Eq(sum, splat<V>(-1)), log1p(sum));
}

/// The sum of exp(in[i] - shift), whose terms go to `kept`. If that is null, the sum less 1.
template <class T>
HWY_INLINE T sum_of_exp(const T* in, std::int64_t n, Vec<T> shift, T* kept) {
  constexpr std::int64_t kRun = 64 * kLanes<T>;  // a longer sum in T would lose accuracy
  double total = 0;
  Vec<T> owed = splat<Vec<T>>(1);
  for (std::int64_t begin = 0; begin < n; begin += kRun) {
    Vec<T> sum = splat<Vec<T>>(0);
    for (std::int64_t i = begin; i < std::min(n, begin + kRun); i += kLanes<T>) {
      const Vec<T> term = exp(load_some(in + i, n - i, -kInfinity<T>) - shift);
      if (kept != nullptr) store_some(term, kept + i, n - i);
      sum = sum + (kept != nullptr ? term : without_first_one(term, owed));
    }
    total += across<Op::add>(sum);
  }
  if (kept == nullptr) total += kLanes<T> - 1 - across<Op::add>(owed);
  return static_cast<T>(total);
}

/// The last pass for up to a vector of elements. For softmax, `y` holds the exponentials.
template <class T>
HWY_INLINE void last_pass(Op op, const T* x, T* y, std::int64_t n, Vec<T> shift, Vec<T> term) {
  store_some(
      op == Op::softmax ? load_some(y, n, T{0}) * term : load_some(x, n, T{0}) - shift - term, y,
      n);
}

template <class T>
void softmax_rows(Op op, const void* in, void* out, std::int64_t rows, std::int64_t n) {
  using V = Vec<T>;
  for (std::int64_t row = 0; row < rows; ++row) {
    const T* x = static_cast<const T*>(in) + row * n;
    T* y = static_cast<T*>(out) + row * (op == Op::logsumexp ? 1 : n);
    const V shift = shift_for(splat<V>(reduce_row<Op::maximum>(x, n)));
    const V sum = splat<V>(sum_of_exp(x, n, shift, op == Op::softmax ? y : nullptr));
    const V term = last_pass_term(op, sum, shift);
    if (op == Op::logsumexp) {
      *y = hn::GetLane(term);
      continue;
    }
    for (std::int64_t i = 0; i < n; i += kLanes<T>) last_pass(op, x + i, y + i, n - i, shift, term);
  }
}

template <class T>
void softmax_columns(Op op, const void* in, void* out, std::int64_t n, std::int64_t stride,
                     std::int64_t columns) {
  using V = Vec<T>;
  constexpr std::int64_t kN = kLanes<T>;
  constexpr std::int64_t kRun = 256;
  const T* x = static_cast<const T*>(in);
  T* y = static_cast<T*>(out);
  const std::int64_t vectors = (columns + kN - 1) / kN;
  V shifts[kSoftmaxColumns / kN];
  V sums[kSoftmaxColumns / kN];
  V owed[kSoftmaxColumns / kN];
  V recent[kSoftmaxColumns / kN];  // the sum of the last few rows, which keeps long sums accurate
  for (std::int64_t v = 0; v < vectors; ++v) {
    shifts[v] = splat<V>(-kInfinity<T>);
    sums[v] = recent[v] = splat<V>(0);
    owed[v] = splat<V>(op == Op::softmax ? 0 : 1);
  }

  for (std::int64_t row = 0; row < n; ++row) {
    for (std::int64_t v = 0; v < vectors; ++v) {
      shifts[v] = maximum(shifts[v], load_some(x + row * stride + v * kN, columns - v * kN, T{0}));
    }
  }
  for (std::int64_t v = 0; v < vectors; ++v) shifts[v] = shift_for(shifts[v]);

  for (std::int64_t row = 0; row < n; ++row) {
    for (std::int64_t v = 0; v < vectors; ++v) {
      const std::int64_t at = row * stride + v * kN;
      const V term = exp(load_some(x + at, columns - v * kN, T{0}) - shifts[v]);
      if (op == Op::softmax) store_some(term, y + at, columns - v * kN);
      recent[v] = recent[v] + (op == Op::softmax ? term : without_first_one(term, owed[v]));
    }
    for (std::int64_t v = 0; v < vectors && ((row + 1) % kRun == 0 || row + 1 == n); ++v) {
      sums[v] = sums[v] + recent[v];
      recent[v] = splat<V>(0);
    }
  }
  for (std::int64_t v = 0; v < vectors; ++v) {
    sums[v] = last_pass_term(op, sums[v] - owed[v], shifts[v]);
    if (op == Op::logsumexp) store_some(sums[v], y + v * kN, columns - v * kN);
  }

  for (std::int64_t row = 0; row < n && op != Op::logsumexp; ++row) {
    for (std::int64_t v = 0; v < vectors; ++v) {
      const std::int64_t at = row * stride + v * kN;
      last_pass(op, x + at, y + at, columns - v * kN, shifts[v], sums[v]);
    }
  }
}

}  // namespace ingot::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

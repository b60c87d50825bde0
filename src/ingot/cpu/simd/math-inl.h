// exp, log and their relatives, within a few units in the last place over the whole range, and
// right on NaN, infinities, zeros and subnormals. Highway's own are valid on narrower ranges.

#if defined(INGOT_CPU_MATH_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef INGOT_CPU_MATH_INL_H_
#undef INGOT_CPU_MATH_INL_H_
#else
#define INGOT_CPU_MATH_INL_H_
#endif

#include <array>
#include <bit>
#include <numbers>

#include "ingot/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ingot::cpu::HWY_NAMESPACE {

template <class V>
constexpr bool kSingle = sizeof(Lane<V>) == 4;
template <class V>
constexpr int kMantissaBits = kSingle<V> ? 23 : 52;
template <class V>
constexpr double kExponentBias = kSingle<V> ? 127 : 1023;
/// Numbers from this one to its double are a unit apart, so their low bits are an integer.
template <class V>
constexpr double kUnitSpaced = kSingle<V> ? 0x1p23 : 0x1p52;
/// ln 2 as a sum. The first part is short, so its product with any exponent is exact.
template <class V>
constexpr double kLn2High = kSingle<V> ? 0.693359375 : 0x1.62e42feep-1;
template <class V>
constexpr double kLn2Low = kSingle<V> ? -2.1219444005469058e-4 : 1.9082149292705877e-10;

template <class V>
HWY_INLINE auto bits_of(V x) {
  return hn::BitCast(hn::RebindToUnsigned<hn::DFromV<V>>(), x);
}

/// Coefficients from the highest power down.
template <class V, std::size_t N>
HWY_INLINE V polynomial(V x, const std::array<double, N>& coefficients) {
  V sum = splat<V>(coefficients[0]);
#pragma GCC unroll 16
  for (std::size_t i = 1; i < N; ++i) sum = hn::MulAdd(sum, x, splat<V>(coefficients[i]));
  return sum;
}

/// The Taylor series of (exp(r) - 1 - r) / r^2.
template <std::size_t N>
constexpr std::array<double, N> kExpSeries = [] {
  std::array<double, N> series{};
  double factorial = 1;
  for (std::size_t i = 0; i < N; ++i)
    series[N - 1 - i] = 1 / (factorial *= static_cast<double>(i + 2));
  return series;
}();

/// The Taylor series of (2 atanh(s) - 2 s) / s^3, in s^2.
template <std::size_t N>
constexpr std::array<double, N> kAtanhSeries = [] {
  std::array<double, N> series{};
  for (std::size_t i = 0; i < N; ++i) series[N - 1 - i] = 2 / static_cast<double>(2 * i + 3);
  return series;
}();

/// x * factor, rounded to a whole number, where that is small.
template <class V>
HWY_INLINE V nearest_product(V x, double factor) {
  const V shift = splat<V>(1.5 * kUnitSpaced<V>);
  return hn::MulAdd(x, splat<V>(factor), shift) - shift;
}

/// 2^n, for a whole n in the range of normal numbers.
template <class V>
HWY_INLINE V power_of_two(V n) {
  const V biased = n + splat<V>(kUnitSpaced<V> + kExponentBias<V>);
  return hn::BitCast(hn::DFromV<V>(), hn::ShiftLeft<kMantissaBits<V>>(bits_of(biased)));
}

/// Splits exp(x) into 2^n * (1 + p), and returns p.
template <class V>
HWY_INLINE V reduce_exp(V x, V& n) {
  n = nearest_product(x, std::numbers::log2e);
  const V r = hn::NegMulAdd(n, splat<V>(kLn2Low<V>), hn::NegMulAdd(n, splat<V>(kLn2High<V>), x));
  return hn::MulAdd(r * r, polynomial(r, kExpSeries<(kSingle<V> ? 6 : 12)>), r);
}

template <class V>
HWY_INLINE V exp(V x) {
  V n;
  const V p = reduce_exp(kSingle<V> ? clamp(x, -105, 89) : clamp(x, -746, 710), n);
  // Two factors reach the subnormals and infinity, which one power of two cannot.
  const V half = nearest_product(n, 0.5);
  const V scale = power_of_two(half);
  return hn::MulAdd(p, scale, scale) * power_of_two(n - half);
}

template <class V>
HWY_INLINE V expm1(V x) {
  V n;
  const V p = reduce_exp(clamp(x, -40, kSingle<V> ? 89 : 710), n);
  // A quarter of the result stays finite up to the clamp. Small results skip that scaling.
  const V scale = power_of_two(n - splat<V>(2));
  const V scaled = hn::MulAdd(p, scale, scale - splat<V>(0.25)) * splat<V>(4);
  return hn::CopySign(hn::IfThenElse(hn::Eq(n, splat<V>(0)), p, scaled), x);
}

template <class V>
HWY_INLINE V log(V x) {
  const hn::DFromV<V> d;
  const V one = splat<V>(1);
  const auto subnormal = hn::Lt(x, splat<V>(std::numeric_limits<Lane<V>>::min()));
  const auto bits = bits_of(hn::IfThenElse(subnormal, x * splat<V>(kUnitSpaced<V>), x));

  // x = 2^e * (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
  const auto lowest = bits_of(splat<V>(1 / std::numbers::sqrt2));
  const auto exponent = hn::ShiftRight<kMantissaBits<V>>(bits + bits_of(one) - lowest);
  const V f = hn::BitCast(d, bits + bits_of(one) - hn::ShiftLeft<kMantissaBits<V>>(exponent)) - one;
  const V e = hn::BitCast(d, hn::Or(exponent, bits_of(splat<V>(kUnitSpaced<V>)))) -
              splat<V>(kUnitSpaced<V> + kExponentBias<V>) -
              hn::IfThenElseZero(subnormal, splat<V>(kMantissaBits<V>));

  // log(1 + f) = 2 atanh(s), and 2 s = f - s f.
  const V s = f / (f + splat<V>(2));
  const V z = s * s;
  const V rest = hn::NegMulAdd(z, polynomial(z, kAtanhSeries<(kSingle<V> ? 4 : 10)>), f);
  const V y = hn::MulAdd(e, splat<V>(kLn2High<V>),
                         hn::MulAdd(e, splat<V>(kLn2Low<V>), hn::NegMulAdd(s, rest, f)));

  const V zero = splat<V>(0);
  const V infinity = hn::Inf(d);
  const V outside = hn::IfThenElse(hn::Eq(x, zero), hn::Neg(infinity), hn::NaN(d));
  return hn::IfThenElse(hn::Gt(x, zero), hn::IfThenElse(hn::Eq(x, infinity), x, y), outside);
}

template <class V>
HWY_INLINE V log1p(V x) {
  const V one = splat<V>(1);
  const V sum = one + x;
  const V y = log(sum);
  const V lost_in_sum = (x - (sum - one)) / sum;
  return hn::IfThenElse(hn::Eq(sum, one), x, hn::IfThenElse(hn::IsFinite(y), y + lost_in_sum, y));
}

/// For an x whose exponential is a normal number.
template <class V>
HWY_INLINE V moderate_expm1(V x) {
  V n;
  const V p = reduce_exp(x, n);
  const V scale = power_of_two(n);
  return hn::MulAdd(p, scale, scale - splat<V>(1));
}

template <class V>
HWY_INLINE V tanh(V x) {
  const V size = clamp(hn::Abs(x), 0, 20);
  const V e = moderate_expm1(size + size);
  return hn::CopySign(e / (e + splat<V>(2)), x);
}

template <class V>
HWY_INLINE V sigmoid(V x) {
  const V one = splat<V>(1);
  const V e = exp(hn::Neg(hn::Abs(x)));
  return hn::IfThenElse(hn::Lt(x, splat<V>(0)), e, one) / (one + e);
}

template <class V>
HWY_INLINE V logaddexp(V a, V b) {
  const V gap = hn::IfThenZeroElse(hn::Eq(a, b), hn::Abs(a - b));
  return maximum(a, b) + log1p(exp(hn::Neg(gap)));
}

/// For float32. The polynomial is a minimax fit of log(erfc(x)) / x on [0, 4], weighted for the
/// relative error of erf(x).
template <class V>
HWY_INLINE V erf(V x) {
  constexpr std::array kFit = {-4.07081077e-05, 0.000381001762, -0.00125174926, -0.000205713071,
                               0.0193217143,    -0.10281441,    -0.636616497,   -1.12837921};
  const V size = clamp(hn::Abs(x), 0, 4);
  return hn::CopySign(moderate_expm1(size * polynomial(size, kFit)), x);
}

template <class T, Vec<T> (*f)(Vec<T>)>
void map_unary(const void* const* in, void* out, std::int64_t n) {
  const T* x = static_cast<const T*>(in[0]);
  for (std::int64_t i = 0; i < n; i += kLanes<T>) store(f(load(x + i)), static_cast<T*>(out) + i);
}

template <class T, Vec<T> (*f)(Vec<T>, Vec<T>)>
void map_binary(const void* const* in, void* out, std::int64_t n) {
  const T* a = static_cast<const T*>(in[0]);
  const T* b = static_cast<const T*>(in[1]);
  for (std::int64_t i = 0; i < n; i += kLanes<T>)
    store(f(load(a + i), load(b + i)), static_cast<T*>(out) + i);
}

template <class T>
Map vector_map(Op op) {
  using V = Vec<T>;
  if constexpr (kSingle<V>) {
    if (op == Op::erf) return map_unary<T, erf<V>>;
  }
  switch (op) {
    case Op::exp: return map_unary<T, exp<V>>;
    case Op::expm1: return map_unary<T, expm1<V>>;
    case Op::log: return map_unary<T, log<V>>;
    case Op::log1p: return map_unary<T, log1p<V>>;
    case Op::tanh: return map_unary<T, tanh<V>>;
    case Op::sigmoid: return map_unary<T, sigmoid<V>>;
    case Op::logaddexp: return map_binary<T, logaddexp<V>>;
    default: return nullptr;
  }
}

}  // namespace ingot::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

// The passes of normalization. Squares are summed about a centre near the mean, and the sum of the
// deviations then corrects both, so a large mean costs no accuracy.

#if defined(INGOT_CPU_NORMALIZE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef INGOT_CPU_NORMALIZE_INL_H_
#undef INGOT_CPU_NORMALIZE_INL_H_
#else
#define INGOT_CPU_NORMALIZE_INL_H_
#endif

#include <cmath>

#include "ingot/cpu/simd/layer_simd.h"
#include "ingot/cpu/simd/reduce-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ingot::cpu::HWY_NAMESPACE {

// Channels go a vector at a time down a band of rows, with their coefficients in registers. Where
// they do not fill their last vector, it runs on into the next row, and only at the very end
// through memory. Its extra lanes are then dropped, or stored over.

inline constexpr std::int64_t kBandRows = 8;

/// The sums of a band start at zero, so that bands overlap in the processor.
template <class T>
void sum_channels(const NormalizedRows<T>& in, const T* center, T* sums, T* products) {
  const auto [x, seed, rows, n] = in;
  const std::int64_t end = rows * n;
  const std::size_t ahead = std::max(kReadAhead, kBandRows * n * sizeof(T));
  for (std::int64_t band = 0; band < end; band += kBandRows * n) {
    const std::int64_t stop = std::min(end, band + kBandRows * n);
    for (std::int64_t i = 0; i < n; i += kLanes<T>) {
      const Vec<T> middle = load_some(center + i, n - i, T{0});
      Vec<T> sum = splat<Vec<T>>(0);
      Vec<T> product = sum;
      for (std::int64_t at = band + i; at < stop; at += n) {
        prefetch(x + at, ahead);
        if (seed != nullptr) prefetch(seed + at, ahead);
        const Vec<T> d = load_some(x + at, end - at, T{0}) - middle;
        const Vec<T> u = seed != nullptr ? load_some(seed + at, end - at, T{0}) : d;
        sum = sum + u;
        product = hn::MulAdd(u, d, product);
      }
      store_some(load_some(sums + i, n - i, T{0}) + sum, sums + i, n - i);
      store_some(load_some(products + i, n - i, T{0}) + product, products + i, n - i);
    }
  }
}

/// The last vector of a band goes first, so that the others store over its extra lanes.
template <class T>
void map_channels(const NormalizedRows<T>& in, const ChannelMap<T>& map, T* out) {
  const auto [x, seed, rows, n] = in;
  const std::int64_t end = rows * n;
  const std::size_t ahead = std::max(kReadAhead, kBandRows * n * sizeof(T));
  for (std::int64_t band = 0; band < end; band += kBandRows * n) {
    const std::int64_t stop = std::min(end, band + kBandRows * n);
    for (std::int64_t i = (n - 1) / kLanes<T> * kLanes<T>; i >= 0; i -= kLanes<T>) {
      const Vec<T> center = load_some(map.center + i, n - i, T{0});
      const Vec<T> scale = load_some(map.scale + i, n - i, T{0});
      const Vec<T> offset = load_some(map.offset + i, n - i, T{0});
      const Vec<T> gain = seed != nullptr ? load_some(map.gain + i, n - i, T{0}) : offset;
      for (std::int64_t at = band + i; at < stop; at += n) {
        prefetch(x + at, ahead);
        prefetch(out + at, ahead);
        if (seed != nullptr) prefetch(seed + at, ahead);
        Vec<T> y = hn::MulAdd(load_some(x + at, end - at, T{0}) - center, scale, offset);
        if (seed != nullptr) y = hn::MulAdd(load_some(seed + at, end - at, T{0}), gain, y);
        store_some(y, out + at, end - at);
      }
    }
  }
}

struct RowMoments {
  double sum = 0;
  double product = 0;
};

/// With d = x - center, and u the seed times the weight or else d: the means of u and of u * d.
template <class T>
HWY_INLINE RowMoments moments_of_row(const T* x, const T* seed, const T* weight, std::int64_t n,
                                     T center) {
  constexpr std::int64_t kRun = 64 * kLanes<T>;  // a longer sum in T would lose accuracy
  RowMoments total;
  for (std::int64_t begin = 0; begin < n; begin += kRun) {
    Vec<T> sum = splat<Vec<T>>(0);
    Vec<T> product = sum;
    for (std::int64_t i = begin; i < std::min(n, begin + kRun); i += kLanes<T>) {
      const Vec<T> d = load_some(x + i, n - i, center) - hn::Set(Tag<T>(), center);
      const Vec<T> u = seed != nullptr
                           ? load_some(seed + i, n - i, T{0}) * load_some(weight + i, n - i, T{0})
                           : d;
      sum = sum + u;
      product = hn::MulAdd(u, d, product);
    }
    total.sum += across<Op::add>(sum);
    total.product += across<Op::add>(product);
  }
  return {total.sum / static_cast<double>(n), total.product / static_cast<double>(n)};
}

/// 1 / sqrt(variance + eps). A variance can be out of range where its root is not. That root is
/// then found from the deviations, as shares of the largest.
template <class T>
T scale_of_row(const T* x, std::int64_t n, T mean, T variance, T eps) {
  if (HWY_LIKELY(std::isnormal(variance + eps))) return 1 / std::sqrt(variance + eps);
  double largest = std::numeric_limits<T>::min();
  for (const T value : std::span(x, n)) largest = std::max<double>(largest, std::abs(value - mean));
  double squares = 0;
  for (const T value : std::span(x, n)) squares += std::pow((value - mean) / largest, 2);
  const double deviation = largest * std::sqrt(squares / static_cast<double>(n));
  return static_cast<T>(1 / std::hypot(deviation, std::sqrt(double{eps})));
}

// Each stage runs over all the rows before the next. A row's stages wait for one another, but one
// stage of several rows can overlap.

template <class T>
void normalize_rows(const NormalizedRows<T>& in, const RowNorm<T>& norm, const T* bias, T* y,
                    T* mean, T* variance) {
  const auto [x, seed, rows, n] = in;
  const auto [weight, eps, centered] = norm;
  for (std::int64_t row = 0; row < rows; ++row)
    mean[row] = centered ? reduce_row<Op::add>(x + row * n, n) / static_cast<T>(n) : 0;
  for (std::int64_t row = 0; row < rows; ++row) {
    const RowMoments about = moments_of_row<T>(x + row * n, nullptr, nullptr, n, mean[row]);
    const double shift = centered ? about.sum : 0;
    mean[row] += static_cast<T>(shift);
    variance[row] = static_cast<T>(std::max(about.product - shift * shift, 0.0));
  }
  for (std::int64_t row = 0; row < rows; ++row) {
    const Vec<T> center = hn::Set(Tag<T>(), mean[row]);
    const Vec<T> scale =
        hn::Set(Tag<T>(), scale_of_row(x + row * n, n, mean[row], variance[row], eps));
    for (std::int64_t i = 0; i < n; i += kLanes<T>) {
      const Vec<T> standard = (load_some(x + row * n + i, n - i, T{0}) - center) * scale;
      store_some(hn::MulAdd(standard, load_some(weight + i, n - i, T{0}),
                            load_some(bias + i, n - i, T{0})),
                 y + row * n + i, n - i);
    }
  }
}

template <class T>
void backward_rows(const NormalizedRows<T>& in, const RowNorm<T>& norm, const T* mean,
                   const T* variance, T* of_x, T* of_weight, T* of_bias) {
  using V = Vec<T>;
  const auto [x, seed, rows, n] = in;
  const auto [weight, eps, centered] = norm;
  RowMoments moments[kNormalizedRows];
  for (std::int64_t row = 0; row < rows; ++row)
    moments[row] = moments_of_row(x + row * n, seed + row * n, weight, n, mean[row]);
  for (std::int64_t row = 0; row < rows; ++row) {
    const T root = scale_of_row(x + row * n, n, mean[row], variance[row], eps);
    const V center = hn::Set(Tag<T>(), mean[row]);
    const V scale = hn::Set(Tag<T>(), root);
    const V level = splat<V>(centered ? moments[row].sum : 0);
    const V tilt = splat<V>(moments[row].product * root);
    for (std::int64_t i = 0, at = row * n; i < n; i += kLanes<T>, at += kLanes<T>) {
      const std::int64_t left = n - i;
      const V standard = (load_some(x + at, left, T{0}) - center) * scale;
      const V g = load_some(seed + at, left, T{0});
      const V weighted = g * load_some(weight + i, left, T{0});
      store_some(hn::NegMulAdd(standard, tilt, weighted - level) * scale, of_x + at, left);
      store_some(hn::MulAdd(g, standard, load_some(of_weight + i, left, T{0})), of_weight + i,
                 left);
      store_some(g + load_some(of_bias + i, left, T{0}), of_bias + i, left);
    }
  }
}

}  // namespace ingot::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

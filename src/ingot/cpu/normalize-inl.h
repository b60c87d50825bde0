// The passes of normalization. Squares are summed about a centre near the mean, and the sum of the
// deviations then corrects both, so a large mean costs no accuracy.

#if defined(INGOT_CPU_NORMALIZE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef INGOT_CPU_NORMALIZE_INL_H_
#undef INGOT_CPU_NORMALIZE_INL_H_
#else
#define INGOT_CPU_NORMALIZE_INL_H_
#endif

#include <cmath>

#include "ingot/cpu/fold-inl.h"
#include "ingot/cpu/layer_simd.h"

HWY_BEFORE_NAMESPACE();
namespace ingot::cpu::HWY_NAMESPACE {

/// A vector of channels, down a few rows. Its sums start at zero, so bands overlap in the
/// processor.
template <class T>
HWY_INLINE void sum_band(const NormalizedRows<T>& band, std::int64_t i, std::int64_t lanes,
                         const T* center, T* sums, T* products) {
  const Vec<T> middle = load_some(center + i, lanes, T{0});
  Vec<T> sum = splat<Vec<T>>(0);
  Vec<T> product = sum;
  for (std::int64_t at = i; at < band.rows * band.n; at += band.n) {
    const Vec<T> d = load_some(band.x + at, lanes, T{0}) - middle;
    const Vec<T> u = band.seed != nullptr ? load_some(band.seed + at, lanes, T{0}) : d;
    sum = sum + u;
    product = hn::MulAdd(u, d, product);
  }
  store_some(load_some(sums + i, lanes, T{0}) + sum, sums + i, lanes);
  store_some(load_some(products + i, lanes, T{0}) + product, products + i, lanes);
}

template <class T>
void sum_channels(const NormalizedRows<T>& in, const T* center, T* sums, T* products) {
  constexpr std::int64_t kBand = 8;
  const auto [x, seed, rows, n] = in;
  for (std::int64_t row = 0; row < rows; row += kBand) {
    const NormalizedRows<T> band{x + row * n, seed != nullptr ? seed + row * n : nullptr,
                                 std::min(kBand, rows - row), n};
    std::int64_t i = 0;
    for (; i + kLanes<T> <= n; i += kLanes<T>) sum_band(band, i, kLanes<T>, center, sums, products);
    if (i < n) sum_band(band, i, n - i, center, sums, products);
  }
}

template <class T>
void map_channels(const NormalizedRows<T>& in, const ChannelMap<T>& map, T* out) {
  const auto [x, seed, rows, n] = in;
  const auto [center, slope, offset, gain] = map;
  const std::int64_t lanes = std::min(n, kLanes<T>);
  for (std::int64_t row = 0; row < rows * n; row += n) {
    for (std::int64_t next = 0; next < n; next += kLanes<T>) {
      // The last vector overlaps the one before it, where there is one.
      const std::int64_t i = std::min(next, n - lanes);
      const Vec<T> d = load_some(x + row + i, lanes, T{0}) - load_some(center + i, lanes, T{0});
      Vec<T> y =
          hn::MulAdd(d, load_some(slope + i, lanes, T{0}), load_some(offset + i, lanes, T{0}));
      if (seed != nullptr)
        y = hn::MulAdd(load_some(seed + row + i, lanes, T{0}), load_some(gain + i, lanes, T{0}), y);
      store_some(y, out + row + i, lanes);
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

// Each stage runs over all the rows before the next. A row's stages wait for one another, but one
// stage of several rows can overlap.

template <class T>
void normalize_rows(const NormalizedRows<T>& in, const RowNorm<T>& norm, const T* bias, T* y,
                    T* mean, T* variance) {
  const auto [x, seed, rows, n] = in;
  const auto [weight, eps, centered] = norm;
  for (std::int64_t row = 0; row < rows; ++row)
    mean[row] = centered ? fold_row<Op::add>(x + row * n, n) / static_cast<T>(n) : 0;
  for (std::int64_t row = 0; row < rows; ++row) {
    const RowMoments about = moments_of_row<T>(x + row * n, nullptr, nullptr, n, mean[row]);
    const double shift = centered ? about.sum : 0;
    mean[row] += static_cast<T>(shift);
    variance[row] = static_cast<T>(std::max(about.product - shift * shift, 0.0));
  }
  for (std::int64_t row = 0; row < rows; ++row) {
    const Vec<T> center = hn::Set(Tag<T>(), mean[row]);
    const Vec<T> scale = hn::Set(Tag<T>(), 1 / std::sqrt(variance[row] + eps));
    for (std::int64_t i = 0; i < n; i += kLanes<T>) {
      const Vec<T> standard = (load_some(x + row * n + i, n - i, T{0}) - center) * scale;
      store_some(hn::MulAdd(standard, load_some(weight + i, n - i, T{0}),
                            load_some(bias + i, n - i, T{0})),
                 y + row * n + i, n - i);
    }
  }
}

template <class T>
void pull_back_rows(const NormalizedRows<T>& in, const RowNorm<T>& norm, const T* mean,
                    const T* variance, T* of_x, T* of_weight, T* of_bias) {
  using V = Vec<T>;
  const auto [x, seed, rows, n] = in;
  const auto [weight, eps, centered] = norm;
  RowMoments moments[kNormalizedRows];
  for (std::int64_t row = 0; row < rows; ++row)
    moments[row] = moments_of_row(x + row * n, seed + row * n, weight, n, mean[row]);
  for (std::int64_t row = 0; row < rows; ++row) {
    const T root = 1 / std::sqrt(variance[row] + eps);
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

// Batch and group normalization, forward or back, in two passes over memory.
//
// The first sums each channel over chunks of positions, which the shapes alone determine. The
// chunks and the channels of a group are combined in float64, into a linear map for each channel of
// each example. The second pass applies that map.

#include <algorithm>
#include <cmath>

#include "ingot/base/memory.h"
#include "ingot/cpu/kernels/layers/normalize.h"
#include "ingot/cpu/simd/layer_simd.h"

namespace ingot::cpu {
namespace {

constexpr std::int64_t kChunkPositions = 256;
/// A chunk's squares are summed about the mean of this many of its first positions. The square of
/// that mean's error cannot exceed 16 times the chunk's variance, so at most 4 bits cancel.
constexpr std::int64_t kPilotPositions = 16;

template <class T>
class GroupNormalizer {
 public:
  GroupNormalizer(const NormalizeStep& step, const LayerKernels<T>& kernels)
      : step_(step),
        kernels_(&kernels),
        n_(step.channels),
        width_(step.channels / step.how.groups),
        per_example_(ceil_div(step.positions, kChunkPositions)),
        chunks_(step.examples * per_example_) {}

  Task task() const {
    return {*this, chunks_ > 1 && worth_sharing(step_.elements()),
            (chunks_ * (3 * n_ + 1) + step_.examples * 4 * n_) * std::int64_t{sizeof(T)}};
  }

  void operator()(const Context& context) const {
    const Worker& worker = context.worker;
    const Range chunks = worker.share(chunks_);
    for (std::int64_t chunk = chunks.begin; chunk < chunks.end; ++chunk) sum(context, chunk);
    worker.barrier();
    const Range groups = worker.share(step_.examples * step_.how.groups);
    for (std::int64_t group = groups.begin; group < groups.end; ++group)
      step_.forward ? settle_forward(context, group) : settle_back(context, group);
    const Range channels = worker.share(step_.forward ? 0 : n_);
    for (std::int64_t channel = channels.begin; channel < channels.end; ++channel)
      settle_parameters(context, channel);
    worker.barrier();
    // Backwards, since the last chunks are still in cache.
    for (std::int64_t chunk = chunks.end; chunk-- > chunks.begin;) apply(context, chunk);
  }

 private:
  /// What `sum_channels` found in a chunk, and in how many positions.
  struct Sums {
    T* center;
    T* sums;
    T* products;
    T* count;
  };

  Sums sums_of(const Context& context, std::int64_t chunk) const {
    T* first = reinterpret_cast<T*>(context.workspace) + chunk * (3 * n_ + 1);
    return {first, first + n_, first + 2 * n_, first + 3 * n_};
  }

  ChannelMap<T> map_of(const Context& context, std::int64_t example) const {
    T* first = sums_of(context, chunks_).center + example * 4 * n_;
    return {first, first + n_, first + 2 * n_, first + 3 * n_};
  }

  // Groups are numbered through all the examples.
  std::int64_t example_of(std::int64_t group) const { return group / step_.how.groups; }
  Range channels_of(std::int64_t group) const {
    const std::int64_t first = group % step_.how.groups * width_;
    return {first, first + width_};
  }
  double scale_of(const Context& context, std::int64_t group) const {
    // After an overflow, a scale of 0 would pass for a result.
    const T variance = context.at<T>(step_.variance)[group];
    return std::isinf(variance) ? NAN : 1 / std::sqrt(variance + step_.how.eps);
  }

  /// Calls `visit(rows, first element, counts)` for each run of positions that are masked alike.
  template <class Visit>
  void for_each_run(const Context& context, std::int64_t chunk, Visit visit) const {
    const std::int64_t start = chunk % per_example_ * kChunkPositions;
    std::int64_t row = chunk / per_example_ * step_.positions + start;
    const std::int64_t end = row + std::min(kChunkPositions, step_.positions - start);
    const bool* mask = step_.mask ? context.at<bool>(*step_.mask) : nullptr;
    while (row < end) {
      const bool counts = mask == nullptr || mask[row];
      const std::int64_t next = mask ? std::find(mask + row, mask + end, !counts) - mask : end;
      const T* seed = step_.forward ? nullptr : context.at<T>(step_.third) + row * n_;
      visit(NormalizedRows<T>{context.at<T>(step_.x) + row * n_, seed, next - row, n_}, row * n_,
            counts);
      row = next;
    }
  }

  template <class Visit>
  void for_each_sum(const Context& context, std::int64_t example, Range channels,
                    Visit visit) const {
    for (std::int64_t chunk = 0; chunk < per_example_; ++chunk) {
      const Sums found = sums_of(context, example * per_example_ + chunk);
      for (std::int64_t c = channels.begin; c < channels.end && *found.count > 0; ++c)
        visit(found, c);
    }
  }

  void sum(const Context& context, std::int64_t chunk) const {
    const Sums found = sums_of(context, chunk);
    std::fill(found.sums, found.count + 1, T{0});
    for_each_run(context, chunk, [&](const NormalizedRows<T>& in, std::int64_t, bool counts) {
      if (!counts) return;
      if (*found.count == 0) place_center(context, chunk, in);
      kernels_->sum_channels(in, found.center, found.sums, found.products);
      *found.count += static_cast<T>(in.rows);
    });
  }

  void place_center(const Context& context, std::int64_t chunk, NormalizedRows<T> in) const {
    const Sums found = sums_of(context, chunk);
    if (!step_.forward) {
      const T* means = context.at<T>(step_.mean) + chunk / per_example_ * step_.how.groups;
      for (std::int64_t group = 0; group < step_.how.groups; ++group)
        std::fill_n(found.center + group * width_, width_, means[group]);
      return;
    }
    in.rows = std::min(in.rows, kPilotPositions);
    std::copy_n(in.x, n_, found.center);
    kernels_->sum_channels(in, found.center, found.sums, found.products);
    for (std::int64_t c = 0; c < n_; ++c)
      found.center[c] += found.sums[c] / static_cast<T>(in.rows);
    std::fill(found.sums, found.count, T{0});
  }

  void settle_forward(const Context& context, std::int64_t group) const {
    const std::int64_t example = example_of(group);
    const Range channels = channels_of(group);
    double count = 0;
    double total = 0;
    for_each_sum(context, example, channels, [&](const Sums& found, std::int64_t c) {
      count += *found.count;
      total += double{*found.count} * found.center[c] + found.sums[c];
    });
    count = std::max(count, 1.0);
    const double mean = total / count;
    double squares = 0;
    for_each_sum(context, example, channels, [&](const Sums& found, std::int64_t c) {
      const double shift = found.center[c] - mean;
      squares += found.products[c] + shift * (2.0 * found.sums[c] + shift * *found.count);
    });
    const auto center = static_cast<T>(mean);
    context.at<T>(step_.mean)[group] = center;
    context.at<T>(step_.variance)[group] = static_cast<T>(std::max(squares / count, 0.0));

    const double scale = scale_of(context, group);
    const ChannelMap<T> map = map_of(context, example);
    for (std::int64_t c = channels.begin; c < channels.end; ++c) {
      map.center[c] = center;
      map.scale[c] = static_cast<T>(context.at<T>(step_.weight)[c] * scale);
      map.offset[c] = context.at<T>(step_.third)[c];
    }
  }

  void settle_back(const Context& context, std::int64_t group) const {
    const std::int64_t example = example_of(group);
    const Range channels = channels_of(group);
    const T* weight = context.at<T>(step_.weight);
    double count = 0;
    double level = 0;
    double tilt = 0;
    for_each_sum(context, example, channels, [&](const Sums& found, std::int64_t c) {
      count += *found.count;
      level += double{weight[c]} * found.sums[c];
      tilt += double{weight[c]} * found.products[c];
    });
    count = std::max(count, 1.0);

    const double scale = scale_of(context, group);
    const ChannelMap<T> map = map_of(context, example);
    for (std::int64_t c = channels.begin; c < channels.end; ++c) {
      map.center[c] = context.at<T>(step_.mean)[group];
      map.scale[c] = static_cast<T>(-tilt / count * scale * scale * scale);
      map.offset[c] = static_cast<T>(-level / count * scale);
      map.gain[c] = static_cast<T>(weight[c] * scale);
    }
  }

  void settle_parameters(const Context& context, std::int64_t channel) const {
    double of_weight = 0;
    double of_bias = 0;
    for (std::int64_t example = 0; example < step_.examples; ++example) {
      const double scale = scale_of(context, example * step_.how.groups + channel / width_);
      for_each_sum(context, example, {channel, channel + 1},
                   [&](const Sums& found, std::int64_t c) {
                     of_weight += found.products[c] * scale;
                     of_bias += found.sums[c];
                   });
    }
    context.at<T>(step_.of_weight)[channel] = static_cast<T>(of_weight);
    context.at<T>(step_.of_bias)[channel] = static_cast<T>(of_bias);
  }

  void apply(const Context& context, std::int64_t chunk) const {
    const ChannelMap<T> map = map_of(context, chunk / per_example_);
    for_each_run(context, chunk, [&](const NormalizedRows<T>& in, std::int64_t at, bool counts) {
      T* out = context.at<T>(step_.out) + at;
      if (counts) return kernels_->map_channels(in, map, out);
      std::fill_n(out, in.rows * n_, T{0});
    });
  }

  NormalizeStep step_;
  const LayerKernels<T>* kernels_;
  std::int64_t n_;
  std::int64_t width_;
  std::int64_t per_example_;
  std::int64_t chunks_;
};

}  // namespace

Task normalize_groups_task(const NormalizeStep& step, DType dtype, const LayerSimd& kernels) {
  return dtype == float32 ? GroupNormalizer(step, kernels.f32).task()
                          : GroupNormalizer(step, kernels.f64).task();
}

}  // namespace ingot::cpu

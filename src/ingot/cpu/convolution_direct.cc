// Convolution as a product of patches and weights, and the weights' gradient as a product of the
// transposed patches and y. Both read the patches through the same two tables.

#include <algorithm>

#include "ingot/cpu/convolution_method.h"

namespace ingot::cpu {
namespace {

/// A box's source and target should stay in the second-level cache. It must still have enough cells
/// to repay fetching each panel of weights; or, if depthwise, copying the margins of its window.
constexpr std::int64_t kBoxBytes = 128 << 10;
constexpr std::int64_t kFewestCells = 128;
constexpr std::int64_t kMostCells = 1024;
/// For the weights' gradient, a box is the depth of a product.
constexpr std::int64_t kDeepestBox = 128;
constexpr std::int64_t kRowsAtOnce = 24 * kStripRows;
constexpr std::int64_t kWidestDirectRun = 256;

template <class T>
class DirectMethod : public ConvolutionMethod<T> {
 public:
  DirectMethod(const Stencil& stencil, const Simd& simd, bool for_filter, RoomPlan& room)
      : ConvolutionMethod<T>(blocks_for(stencil, matmul_kernels<T>(simd).lanes, for_filter),
                             stencil.channels * stencil.taps, kWidestDirectRun),
        stencil_(stencil),
        matmul_(matmul_kernels<T>(simd)),
        multiply_(stencil.depthwise ? convolution_kernels<T>(simd).multiply_depthwise
                                    : convolution_kernels<T>(simd).multiply) {
    const Blocks& blocks = this->blocks();
    stencil.for_each_term([&](std::int64_t channel, const Stencil::Tap& tap) {
      taps_.push_back(offset_of(tap.place, blocks.strides()) + channel);
    });
    const std::int64_t pixels = volume(blocks.largest());
    counts_ = room.take<std::int64_t>(std::ssize(stencil.phases));
    windows_ = room.take<std::int64_t>(pixels);
    places_ = room.take<std::int64_t>(pixels);
    if (!for_filter) return;
    // The rows of a tile should be neighbours in memory, and those of the next few tiles nearby.
    constexpr std::int64_t kLine = kAlignment / sizeof(T);
    for (std::int64_t first = 0; first < stencil.channels; first += kLine) {
      for (std::int64_t tap = 0; tap < stencil.taps; ++tap) {
        for (std::int64_t c = first; c < std::min(first + kLine, stencil.channels); ++c)
          order_.push_back(c * stencil.taps + tap);
      }
    }
    const std::vector<std::int64_t> plain = taps_;
    for (std::size_t i = 0; i < order_.size(); ++i) taps_[i] = plain[order_[i]];
    packed_ = room.take<T>(
        pixels * std::min(kWidestDirectRun, round_up(stencil.filters, matmul_.panel_width)));
  }

  /// Lists, phase by phase, the window and the place of each pixel.
  void begin(const BoxJob<T>& job, bool resized) const override {
    if (!resized) return;
    const Sliding& sliding = stencil_.sliding;
    std::int64_t* count = counts_.in(job.room);
    std::int64_t* window = windows_.in(job.room);
    std::int64_t* place = places_.in(job.room);
    for (const Stencil::Phase& phase : stencil_.phases) {
      Point size;
      Point steps;
      for (int axis = 0; axis < 4; ++axis) {
        size[axis] = job.box.size[axis] - phase.place[axis];
        steps[axis] = job.strides[axis] * sliding.period[axis];
      }
      const Point cells = sliding.cells(size);
      *count++ = volume(cells);
      for_each_point(cells, [&](const Point& cell) {
        *window++ = offset_of(cell, this->blocks().cell_strides());
        *place++ = offset_of(cell, steps) + offset_of(phase.place, job.strides);
      });
    }
  }

  void apply(BoxJob<T>& job, const PanelRun& run, const T* panels, T* target,
             std::int64_t pitch) const override {
    const std::int64_t width = matmul_.panel_width;
    Patches<T> patches{job.source + first_channel(run), windows_.in(job.room), taps_.data()};
    Panels<T> weights{panels, width, this->panel_rows() * width};
    Scattered<T> to{target, places_.in(job.room), pitch, width};
    const std::int64_t* count = counts_.in(job.room);
    for (const Stencil::Phase& phase : stencil_.phases) {
      const std::int64_t pixels = *count++;
      const std::int64_t depth = stencil_.channels * std::ssize(phase.taps);
      multiply_(patches, weights, to, pixels, depth, run.columns.size(), false, job.ahead);
      patches.rows += pixels;
      patches.columns += depth;
      weights.data += depth * width;
      to.rows += pixels;
    }
  }

  void correlate(BoxJob<T>& job, const PanelRun& run, const T* y, T* panels,
                 bool accumulate) const override {
    const std::int64_t width = matmul_.panel_width;
    const std::int64_t pitch = stencil_.target_channels();
    const std::int64_t pixels = volume(job.box.size);
    const std::int64_t n = run.columns.size();
    Panels<T> right{y, pitch, width};
    if (n % matmul_.lanes != 0 || (pitch > 2 * width && this->panel_rows() > 3 * kStripRows)) {
      matmul_.pack({y, pitch, 1}, pixels, n, packed_.in(job.room));
      right = {packed_.in(job.room), width, pixels * width};
    }
    // In pieces, so that the part of the source that one reads stays in cache for all panels.
    const std::int64_t rows = this->panel_rows();
    for (std::int64_t row = 0; row < rows; row += kRowsAtOnce) {
      multiply_({job.source + first_channel(run), &taps_[row], windows_.in(job.room)}, right,
                {panels, &order_[row], width, rows * width}, std::min(kRowsAtOnce, rows - row),
                pixels, round_up(n, matmul_.lanes), accumulate, job.ahead);
    }
  }

 private:
  static Blocks blocks_for(const Stencil& stencil, std::int64_t lanes, bool for_filter) {
    const Sliding& sliding = stencil.sliding;
    const std::int64_t channels = stencil.source_channels();
    // A product with one tap reads each pixel from end to end, and so is at ease with any pitch.
    const std::int64_t pitch = stencil.depthwise                ? round_up(channels, lanes)
                               : for_filter || stencil.taps > 1 ? spread_pitch<T>(channels)
                                                                : channels;
    const std::int64_t cell_elements =
        volume(sliding.step) * channels +
        std::ssize(stencil.phases) * std::min(stencil.target_channels(), kWidestDirectRun);
    const std::int64_t cells =
        std::clamp<std::int64_t>(kBoxBytes / sizeof(T) / (cell_elements + 1),
                                 kFewestCells * (stencil.depthwise ? 2 : 1), kMostCells);
    return {sliding, {for_filter ? kDeepestBox : cells, sizeof(T), channels, pitch}};
  }

  std::int64_t first_channel(const PanelRun& run) const {
    return stencil_.depthwise ? run.columns.begin : run.group * stencil_.channels;
  }

  const Stencil& stencil_;
  const MatmulKernels<T>& matmul_;
  ConvolutionKernels<T>::Multiply multiply_;
  /// For each row of a panel, the offset in a window of what it multiplies.
  std::vector<std::int64_t> taps_;
  /// For `correlate`, which has `taps_` in another order, the row of a panel that each belongs to.
  std::vector<std::int64_t> order_;
  RoomPlan::Part<std::int64_t> counts_;
  RoomPlan::Part<std::int64_t> windows_;
  RoomPlan::Part<std::int64_t> places_;
  RoomPlan::Part<T> packed_;
};

}  // namespace

template <class T>
std::unique_ptr<ConvolutionMethod<T>> direct_method(const Stencil& stencil, const Simd& simd,
                                                    bool for_filter, RoomPlan& room) {
  return std::make_unique<DirectMethod<T>>(stencil, simd, for_filter, room);
}

template std::unique_ptr<ConvolutionMethod<float>> direct_method(const Stencil&, const Simd&, bool,
                                                                 RoomPlan&);
template std::unique_ptr<ConvolutionMethod<double>> direct_method(const Stencil&, const Simd&, bool,
                                                                  RoomPlan&);

}  // namespace ingot::cpu

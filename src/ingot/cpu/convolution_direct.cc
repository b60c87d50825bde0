// Convolution as a product of patches and weights, and the weights' gradient as a product of the
// transposed patches and y. Both read the patches through the same two tables.

#include <algorithm>
#include <numeric>

#include "ingot/cpu/convolution_method.h"

namespace ingot::cpu {
namespace {

/// A box's source and target should stay in the second-level cache. It must still have enough cells
/// to repay fetching each panel of weights.
constexpr std::int64_t kBoxBytes = 128 << 10;
constexpr std::int64_t kFewestCells = 200;
constexpr std::int64_t kMostCells = 1024;
/// For the weights' gradient, a box is the depth of a product.
constexpr std::int64_t kDeepestBox = 256;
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
    for (const Stencil::Phase& phase : stencil.phases) {
      for (std::int64_t channel = 0; channel < stencil.channels; ++channel) {
        for (const Stencil::Tap& tap : phase.taps)
          taps_.push_back(offset_of(tap.place, blocks.strides()) + channel);
      }
    }
    const std::int64_t pixels = volume(blocks.largest());
    counts_ = room.take<std::int64_t>(std::ssize(stencil.phases));
    windows_ = room.take<std::int64_t>(pixels);
    places_ = room.take<std::int64_t>(pixels);
    if (!for_filter) return;
    in_order_.resize(taps_.size());
    std::iota(in_order_.begin(), in_order_.end(), 0);
    packed_ = room.take<T>(
        pixels * std::min(kWidestDirectRun, round_up(stencil.filters, matmul_.panel_width)));
  }

  /// Lists, phase by phase, the window and the place of each pixel.
  void begin(const T* /*source*/, const Box& box, bool resized, const Point& strides,
             std::byte* room) const override {
    if (!resized) return;
    const Sliding& sliding = stencil_.sliding;
    std::int64_t* count = counts_.in(room);
    std::int64_t* window = windows_.in(room);
    std::int64_t* place = places_.in(room);
    for (const Stencil::Phase& phase : stencil_.phases) {
      Point size;
      Point steps;
      for (int axis = 0; axis < 4; ++axis) {
        size[axis] = box.size[axis] - phase.place[axis];
        steps[axis] = strides[axis] * sliding.period[axis];
      }
      const Point cells = sliding.cells(size);
      *count++ = volume(cells);
      for_each_point(cells, [&](const Point& cell) {
        *window++ = offset_of(cell, this->blocks().cell_strides());
        *place++ = offset_of(cell, steps) + offset_of(phase.place, strides);
      });
    }
  }

  void apply(const T* source, const Box& /*box*/, const PanelRun& run, const T* panels, T* target,
             const Point& /*strides*/, std::int64_t pitch, std::byte* room) const override {
    const std::int64_t width = matmul_.panel_width;
    Patches<T> patches{source + first_channel(run), windows_.in(room), taps_.data()};
    Panels<T> weights{panels, width, this->panel_rows() * width};
    Scattered<T> to{target, places_.in(room), pitch, width};
    const std::int64_t* count = counts_.in(room);
    for (const Stencil::Phase& phase : stencil_.phases) {
      const std::int64_t pixels = *count++;
      const std::int64_t depth = stencil_.channels * std::ssize(phase.taps);
      multiply_(patches, weights, to, pixels, depth, run.columns.size(), false);
      patches.rows += pixels;
      patches.columns += depth;
      weights.data += depth * width;
      to.rows += pixels;
    }
  }

  void correlate(const T* source, const Box& box, const PanelRun& run, const T* y, T* panels,
                 bool accumulate, std::byte* room) const override {
    const std::int64_t width = matmul_.panel_width;
    const std::int64_t pitch = stencil_.target_channels();
    const std::int64_t pixels = volume(box.size);
    const std::int64_t n = run.columns.size();
    y += offset_of(box.start, strides_of(stencil_.sliding.target, pitch)) + run.columns.begin;
    Panels<T> right{y, pitch, width};
    if (n % matmul_.lanes != 0 || (pitch > 2 * width && this->panel_rows() > 3 * kStripRows)) {
      matmul_.pack({y, pitch, 1}, pixels, n, packed_.in(room));
      right = {packed_.in(room), width, pixels * width};
    }
    multiply_({source + first_channel(run), taps_.data(), windows_.in(room)}, right,
              {panels, in_order_.data(), width, this->panel_rows() * width}, this->panel_rows(),
              pixels, round_up(n, matmul_.lanes), accumulate);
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
    const std::int64_t cells = std::clamp<std::int64_t>(kBoxBytes / sizeof(T) / (cell_elements + 1),
                                                        kFewestCells, kMostCells);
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
  std::vector<std::int64_t> in_order_;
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

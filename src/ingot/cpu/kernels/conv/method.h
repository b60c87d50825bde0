#pragma once

// How one box of a convolution is computed: directly, or by Winograd's method. convolution.cc
// shares the boxes among threads, and does all that the two have in common.

#include <memory>

#include "ingot/base/memory.h"
#include "ingot/cpu/kernels/conv/stencil.h"
#include "ingot/cpu/kernels/matmul/gemm.h"
#include "ingot/cpu/runtime/thread_pool.h"
#include "ingot/cpu/simd/convolution_simd.h"

namespace ingot::cpu {

/// Adjacent panels of one group. Each group's filters are cut into panels of the tile's width, and
/// the panels of all groups are numbered through.
struct PanelRun {
  std::int64_t panel;
  std::int64_t group;
  /// Among the target's channels.
  Range columns;
};

/// Hands out offsets into a thread's scratch memory.
class ScratchLayout {
 public:
  template <class T>
  struct Part {
    T* in(std::byte* room) const { return reinterpret_cast<T*>(room + offset); }
    std::int64_t offset = 0;
  };

  template <class T>
  Part<T> take(std::int64_t count) {
    const Part<T> part{bytes_};
    bytes_ += round_up(count * std::int64_t{sizeof(T)}, kAlignment);
    return part;
  }
  std::int64_t bytes() const { return bytes_; }

 private:
  std::int64_t bytes_ = 0;
};

/// A distance between pixels that spreads them over the sets of a cache.
template <class T>
std::int64_t spread_pitch(std::int64_t channels) {
  constexpr std::int64_t kLine = kAlignment / sizeof(T);
  return channels % (4 * kLine) == 0 ? channels + kLine : channels;
}

/// One thread's work on one box.
template <class T>
struct BoxJob {
  Box box;
  /// The window of its first cell.
  const T* source;
  /// Between the pixels that `apply` writes, counted in pixels.
  Point strides;
  std::byte* room;
  Lookahead ahead;
};

/// The weights of a panel, and the sums of their gradient, are matrices with a column for each
/// filter. In their plain form the rows go by phase, then by channel, then by tap.
template <class T>
class ConvolutionMethod {
 public:
  virtual ~ConvolutionMethod() = default;

  const Blocks& blocks() const { return blocks_; }
  /// The rows of a panel in the method's own form, and the most filters that it takes at once.
  std::int64_t panel_rows() const { return panel_rows_; }
  std::int64_t widest_run() const { return widest_run_; }

  /// Starts on a box. `resized` is false if the last one in this room had the same size.
  virtual void begin(const BoxJob<T>& job, bool resized) const = 0;
  /// Computes the box's pixels, of which the first is at `target`, and each is `pitch` long.
  virtual void apply(BoxJob<T>& job, const PanelRun& run, const T* panels, T* target,
                     std::int64_t pitch) const = 0;
  /// The gradient of the panels, given that of the box. Its first pixel is at `y`, in a whole
  /// target.
  virtual void correlate(BoxJob<T>& job, const PanelRun& run, const T* y, T* panels,
                         bool accumulate) const = 0;

  /// Conversions between a panel's plain form and the method's own, such as Winograd's transformed
  /// filters.
  virtual bool has_own_form() const { return false; }
  virtual void to_own_form(const T* /*plain*/, T* /*panel*/) const {}
  virtual void to_plain_form(const T* /*panel*/, T* /*plain*/) const {}

 protected:
  ConvolutionMethod(const Blocks& blocks, std::int64_t panel_rows, std::int64_t widest_run)
      : blocks_(blocks), panel_rows_(panel_rows), widest_run_(widest_run) {}

 private:
  Blocks blocks_;
  std::int64_t panel_rows_;
  std::int64_t widest_run_;
};

/// These serve `correlate` if `for_filter`, and otherwise `apply`. The stencil must outlive them.
template <class T>
std::unique_ptr<ConvolutionMethod<T>> direct_method(const Stencil& stencil, const Simd& simd,
                                                    bool for_filter, ScratchLayout& room);
/// Null unless the method fits the stencil, and is the faster.
template <class T>
std::unique_ptr<ConvolutionMethod<T>> winograd_method(const Stencil& stencil, const Simd& simd,
                                                      bool for_filter, ScratchLayout& room);

}  // namespace ingot::cpu

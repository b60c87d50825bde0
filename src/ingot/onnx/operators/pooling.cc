#include "ingot/graph/layers/pooling.h"

#include <algorithm>
#include <numeric>

#include "ingot/base/format.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/primitives/prim.h"
#include "ingot/nn/support/spatial.h"
#include "ingot/onnx/operators/layers.h"
#include "ingot/ops/math.h"
#include "ingot/ops/reduction.h"
#include "ingot/ops/subscript.h"

namespace ingot::onnx {
namespace {

/// The windows over one input. All its tensors have the channels last.
class Pooling {
 public:
  explicit Pooling(const Call& call)
      : dtype_(call[0].dtype()),
        axes_(slidings_of(call, call.integers("kernel_shape"))),
        x_(channels_last(widened_input(call, 0, static_cast<int>(axes_.size()) + 2))),
        hangs_over_(call.flag("ceil_mode")) {
    for (int i = 0; i < std::ssize(axes_); ++i) {
      Sliding& axis = axes_[i];
      const auto [size, step, dilation] = axis.window;
      const Dim& length = x_.dim(1 + i);
      Dim count = axis.fit(length);
      if (hangs_over_ && axis.padding == Sliding::counted) {
        // A last window may pass the end of the padding, but must start before that begins.
        const Dim last = min(axis.after - axis.window.span() + step, 0) + axis.before + length - 1;
        count = last / step + 1;
      }
      counts_.push_back(count);
      windows_.push_back({size, step, dilation, axis.before.value()});
      taps_ *= size;
      if (taps_ > prim::kMostTaps)
        Call::refuse(fmt::format("a window of more than {} elements", prim::kMostTaps));
    }
  }

  const Tensor& x() const { return x_; }
  Tensor pool(Op combine, const Tensor& x) const {
    return prim::pool(combine, x, windows_, counts_);
  }
  Tensor output(const Tensor& y) const { return channels_first(astype(y, dtype_)); }

  /// How many taps of each window lie in the input, or else in it and its padding.
  Tensor taps_within(bool with_padding) const {
    Tensor taps = ones({}, x_.dtype());
    for (int i = 0; i < std::ssize(axes_); ++i) {
      const Sliding& axis = axes_[i];
      const auto taps_before = [&](const Dim& place) {
        return clip(-floor_divide(starts(i) - place, axis.window.dilation), 0, axis.window.size);
      };
      const Dim& length = x_.dim(1 + i);
      if (!hangs_over_ && (with_padding || axis.before + axis.after == 0)) {
        taps = taps * axis.window.size;
      } else {
        taps = taps * astype(with_padding ? taps_before(length + axis.after)
                                          : taps_before(length) - taps_before(0),
                             x_.dtype());
      }
    }
    return taps;
  }

  /// Where the maxima lie in the whole of the input, flattened with its channels first.
  Tensor winners(const Tensor& maxima, bool column_major) const {
    const int rank = x_.rank();
    const Tensor tap = astype(Tensor(maxima.shared_node(), 1), int64);
    const Shape sizes(x_.shape().begin() + 1, x_.shape().end() - 1);
    Tensor index =
        (nn::along_axis(prim::iota(x_.dim(0)), 0, rank) * x_.dim(-1) + prim::iota(x_.dim(-1))) *
        product(sizes);
    std::int64_t later_taps = taps_;
    for (int i = 0; i < std::ssize(axes_); ++i) {
      const prim::Window& window = axes_[i].window;
      later_taps /= window.size;
      const Tensor along = remainder(floor_divide(tap, later_taps), window.size);
      const Shape faster = column_major ? Shape(sizes.begin(), sizes.begin() + i)
                                        : Shape(sizes.begin() + i + 1, sizes.end());
      index = index + (starts(i) + along * window.dilation) * product(faster);
    }
    return index;
  }

 private:
  /// The first tap of each window along one spatial axis.
  Tensor starts(int i) const {
    return nn::along_axis(prim::iota(counts_[i]) * windows_[i].step - windows_[i].before, 1 + i,
                          x_.rank());
  }

  DType dtype_;
  std::vector<Sliding> axes_;
  Tensor x_;
  bool hangs_over_;
  std::vector<prim::PoolWindow> windows_;
  Shape counts_;
  std::int64_t taps_ = 1;
};

Outputs max_pool(const Call& call) {
  const Pooling in(call);
  const Tensor y = in.pool(Op::maximum, in.x());
  const bool column_major = call.flag("storage_order");
  return {in.output(y), call.wants(1) ? channels_first(in.winners(y, column_major)) : Tensor()};
}

Outputs average_pool(const Call& call) {
  const Pooling in(call);
  const bool with_padding = call.flag("count_include_pad");
  // Releases of ONNX disagree on whether the taps that hang over then count.
  const auto spreads = [](std::int64_t dilation) { return dilation > 1; };
  if (with_padding && call.flag("ceil_mode") &&
      std::ranges::any_of(call.integers("dilations"), spreads))
    Call::refuse("count_include_pad with both ceil_mode and dilations");
  return in.output(in.pool(Op::add, in.x()) / in.taps_within(with_padding));
}

/// The p-norm, given how to add up. Where it is 0, so is its gradient.
Tensor pooled_norm(const Call& call, const Tensor& x,
                   const std::function<Tensor(const Tensor&)>& add_up) {
  const auto p = static_cast<double>(call.integer("p", 2));
  if (p < 1) fail("expected a p of 1 or more, got {}.", p);
  const Tensor total = add_up(pow(abs(x), p));
  return where(total == 0, 0, pow(total, 1 / p));
}

Outputs lp_pool(const Call& call) {
  const Pooling in(call);
  return in.output(pooled_norm(call, in.x(), [&](const Tensor& x) { return in.pool(Op::add, x); }));
}

Axes spatial_axes(const Tensor& x) {
  Axes axes = Integers(sizes_from(x, 2).size());
  std::iota(axes.begin(), axes.end(), 2);
  return axes;
}

Outputs global_max_pool(const Call& call) {
  return max(call[0], spatial_axes(call[0]), {.keepdims = true});
}

Outputs global_average_pool(const Call& call) {
  return mean(call[0], spatial_axes(call[0]), {.keepdims = true});
}

Outputs global_lp_pool(const Call& call) {
  const auto add_up = [](const Tensor& x) { return sum(x, spatial_axes(x), {.keepdims = true}); };
  return astype(pooled_norm(call, widened(call[0]), add_up), call[0].dtype());
}

Outputs max_unpool(const Call& call) {
  const Tensor& x = call[0];
  const std::vector<Sliding> axes = slidings_of(call, call.integers("kernel_shape"));
  Shape shape = widened_input(call, 0, static_cast<int>(axes.size()) + 2).shape();
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const auto& [window, padding, before, after] = axes[i];
    shape[2 + i] = (shape[2 + i] - 1) * window.step + window.span() - before - after;
  }
  if (call.has(2)) shape = call.sizes_in(2);
  return reshape(set_at(zeros({product(shape)}, x.dtype()), {call[1]}, x), shape);
}

}  // namespace

Operators pooling_operators() {
  return {
      {"MaxPool", max_pool},
      {"AveragePool", average_pool},
      {"LpPool", lp_pool},
      {"GlobalMaxPool", global_max_pool},
      {"GlobalAveragePool", global_average_pool},
      {"GlobalLpPool", global_lp_pool},
      {"MaxUnpool", max_unpool},
  };
}

}  // namespace ingot::onnx

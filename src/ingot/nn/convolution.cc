#include "ingot/nn/convolution.h"

#include <algorithm>

#include "ingot/base/format.h"
#include "ingot/graph/checks.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/layers/convolution.h"
#include "ingot/graph/primitives/prim.h"
#include "ingot/nn/support/default_init.h"
#include "ingot/nn/support/optional_bias.h"
#include "ingot/nn/support/spatial.h"
#include "ingot/ops/indexing.h"
#include "ingot/ops/math.h"

namespace ingot::nn {
namespace {

/// The options as they concern one spatial axis.
struct ConvAxis {
  prim::Window window;
  Padding::Rule rule;
  std::int64_t before;
  std::int64_t after;
  std::int64_t output_padding;

  bool depends_on_length() const {
    return (rule == Padding::same || rule == Padding::same_lower) && window.step > 1;
  }

  Margins margins(const Dim& length) const {
    if (rule == Padding::counted) return {before, after};
    if (rule == Padding::causal) return {window.span() - 1, 0};
    const Dim last_start = (length - 1) / window.step * window.step;
    const Dim total = max(last_start + window.span() - length, 0);
    const Dim first = (rule == Padding::same ? total : total + 1) / 2;
    return {first, total - first};
  }

  /// `margins(length).before`, for each example.
  Tensor leading_margins(const Tensor& lengths) const {
    const Tensor total = maximum(window.span() - 1 - remainder(lengths - 1, window.step), 0);
    return floor_divide(total + (rule == Padding::same ? 0 : 1), 2);
  }

  /// What a transposed convolution cuts from the start of its result, and how far that result is
  /// longer than `step` times its input.
  std::int64_t cut() const {
    return rule == Padding::causal ? 0 : margins(window.step).before.value();
  }
  std::int64_t surplus() const {
    return output_padding +
           (rule == Padding::counted ? window.span() - window.step - before - after : 0);
  }
};

std::vector<WindowOption> conv_window(const PerAxis& size, const ConvOptions& options) {
  return {{"size", size, 1},
          {"stride", options.stride, 1},
          {"dilation", options.dilation, 1},
          {"padding", options.padding.before, 0},
          {"padding", options.padding.after, 0},
          {"count of output_padding", options.output_padding, 0}};
}

std::vector<ConvAxis> conv_axes(std::string_view function, int rank, const PerAxis& size,
                                const ConvOptions& options) {
  check_window(function, rank, conv_window(size, options));
  std::vector<ConvAxis> axes;
  for (int i = 0; i < rank; ++i) {
    axes.push_back({{size.along(i), options.stride.along(i), options.dilation.along(i)},
                    options.padding.rule,
                    options.padding.before.along(i),
                    options.padding.after.along(i),
                    options.output_padding.along(i)});
  }
  return axes;
}

/// The one that the lengths concern.
ConvAxis ragged_conv_axis(std::string_view function, const PerAxis& size,
                          const ConvOptions& options) {
  const int rank = implied_rank(function, conv_window(size, options), options.length_axis);
  return conv_axes(function, rank, size, options)[options.length_axis - 1];
}

void check_conv_input(std::string_view function, const Tensor& x, int rank, std::int64_t groups) {
  constexpr std::string_view kAxes[] = {"time", "height, width", "depth, height, width"};
  if (x.rank() != rank + 2 || !is_floating(x.dtype())) {
    fail("{}: expected floats of [batch, {}, channels], got {}.", function, kAxes[rank - 1],
         to_string(type_of(x)));
  }
  if (groups < 1 || differ(x.dim(-1) / groups * groups, x.dim(-1))) {
    fail("{}: expected groups that divide the channels, in the last axis of {}, got {}.", function,
         x.shape(), groups);
  }
}

/// What both directions start from: checked operands of one dtype, and the options by axis.
struct ConvCall {
  ConvCall(std::string_view function, const Tensor& input, const Tensor& weight,
           const ConvOptions& options, bool transposed)
      : x(options.input_shape.empty() ? input : assert_shape(input, options.input_shape)),
        w(options.weight_shape.empty() ? weight : assert_shape(weight, options.weight_shape)),
        dtype(promote(x.dtype(), w.dtype())) {
    const int rank = std::clamp(w.rank() - 2, 1, 3);
    const std::int64_t groups = options.groups;
    check_conv_input(function, x, rank, groups);
    const Dim channels = transposed ? x.dim(-1) : x.dim(-1) / groups;
    const Shape size(w.shape().begin() + std::min(w.rank(), 2), w.shape().end());
    if (w.rank() != x.rank() || differ(w.dim(transposed ? 0 : 1), channels) ||
        !std::ranges::all_of(size, &Dim::is_constant)) {
      fail("{}: an input of {} needs a weight of [{}, fixed sizes...], got {}.", function,
           x.shape(),
           transposed ? to_string(channels) + ", filters" : "filters, " + to_string(channels),
           w.shape());
    }
    if (differ(w.dim(0) / groups * groups, w.dim(0)))
      fail("{}: expected groups that divide the {} filters, got {}.", function, w.dim(0), groups);
    axes = conv_axes(function, rank, evaluate(size, {}), options);
    geometry = {x.dim(0), {}, groups, w.dim(1), w.dim(0) / groups};
    x = astype(x, working_type(dtype));
    w = astype(w, x.dtype());
    if (!options.lengths.defined()) return;
    lengths = lengths_along(function, x, options.lengths, options.length_axis);
    ragged = options.length_axis - 1;
  }

  void clear_beyond_lengths() { x = where(before_ends(x, lengths, 1 + ragged), x, 0); }

  Tensor x;
  Tensor w;
  DType dtype;  // of the result
  std::vector<ConvAxis> axes;
  prim::Convolution geometry;
  int ragged = -1;  // among the spatial axes
  Tensor lengths;   // [batch, 1, ...]
};

/// The input with margins that each example gets at its own ends: `count` places along the ragged
/// axis, in all.
Tensor padded_by_lengths(const ConvCall& call, const Dim& count, PadMode mode) {
  const ConvAxis& axis = call.axes[call.ragged];
  const Tensor& lengths = call.lengths;
  const Margins fixed = axis.margins(1);
  const Tensor places = along_axis(prim::iota(count), 1 + call.ragged, call.x.rank());
  const Tensor i =
      axis.depends_on_length() ? places - axis.leading_margins(lengths) : places - fixed.before;
  Tensor live = logical_and(i >= 0, i < lengths);
  Tensor sources = i;
  if (mode != PadMode::constant) {
    live = logical_and(lengths > 0, i < lengths + fixed.after);
    sources = padding_sources(mode, i, maximum(lengths, 1));
  }
  // One place of zeros is there for all that is not live, even if the axis is empty.
  const Dim& size = call.x.dim(1 + call.ragged);
  const Tensor x = prim::unslice(call.x, 1 + call.ragged, 0, size + 1);
  return prim::take_along_axis(x, where(live, sources, size), 1 + call.ragged, {.function = "pad"});
}

Tensor convolve_as(std::string_view function, const Tensor& x, const Tensor& weight,
                   const ConvOptions& options) {
  ConvCall call(function, x, weight, options, false);
  const PadMode mode = options.padding_mode;
  for (int i = 0; i < std::ssize(call.axes); ++i) {
    const ConvAxis& axis = call.axes[i];
    if (axis.output_padding != 0)
      fail("{}: output_padding is for transposed convolutions alone.", function);
    const prim::Window& window = axis.window;
    const Dim length = call.x.dim(1 + i);
    Margins margins = axis.margins(length);
    const Dim spare = margins.before + length + margins.after - window.span();
    if (is_negative(spare) && call.axes.size() > 1 && i != call.ragged) {
      fail(
          "{}: the filter spans {}, but axis {} of {} has only {}, padding included. The channels "
          "come last.",
          function, window.span(), 1 + i, x.shape(), spare + window.span());
    }
    const bool counted = axis.rule == Padding::counted;
    const Dim outputs = max(counted ? spare : length - 1, 0) / window.step + 1;
    // The primitive has zeros of its own, which are the same for every example.
    if (i == call.ragged && (mode != PadMode::constant || axis.depends_on_length())) {
      call.x = padded_by_lengths(call, (outputs - 1) * window.step + window.span(), mode);
      margins.before = 0;
    } else if (i == call.ragged) {
      call.clear_beyond_lengths();
    } else if (mode != PadMode::constant) {
      std::vector<Margins> all(x.rank());
      all[1 + i] = margins;
      call.x = pad(call.x, all, {.mode = mode});
      margins.before = 0;
    }
    call.geometry.axes.push_back({call.x.dim(1 + i), outputs, window, margins.before});
  }
  return astype(prim::convolution(call.x, call.w, call.geometry), call.dtype);
}

Tensor convolve_transposed_as(std::string_view function, const Tensor& x, const Tensor& weight,
                              const ConvOptions& options) {
  ConvCall call(function, x, weight, options, true);
  if (options.padding_mode != PadMode::constant)
    fail("{}: its padding is cut from the result, and so has no padding_mode.", function);
  if (call.lengths.defined()) call.clear_beyond_lengths();
  for (int i = 0; i < std::ssize(call.axes); ++i) {
    const ConvAxis& axis = call.axes[i];
    const Dim outputs = call.x.dim(1 + i) * axis.window.step + axis.surplus();
    if (is_negative(outputs)) {
      fail("{}: the padding takes more than all the outputs of axis {} of {}.", function, 1 + i,
           x.shape());
    }
    call.geometry.axes.push_back({max(outputs, 0), call.x.dim(1 + i), axis.window, axis.cut()});
  }
  return astype(prim::convolution_input(call.x, call.w, call.geometry), call.dtype);
}

/// For a layer, which makes its weight from these.
std::int64_t fixed_channels(std::string_view function, int rank, const Tensor& x,
                            std::int64_t filters, std::int64_t groups) {
  check_conv_input(function, x, rank, groups);
  if (!x.dim(-1).is_constant())
    fail("{}: expected a fixed number of channels, in the last axis, got {}.", function, x.shape());
  if (filters < 1) fail("{}: expected at least one filter, got {}.", function, filters);
  if (filters % groups != 0)
    fail("{}: expected groups that divide the {} filters, got {}.", function, filters, groups);
  return x.dim(-1).value();
}

Tensor conv_layer(std::string_view function, int rank, bool transposed, const Scope& scope,
                  const Tensor& x, std::int64_t filters, const PerAxis& size,
                  const ConvOptions& options) {
  const std::int64_t channels = fixed_channels(function, rank, x, filters, options.groups);
  if (options.depth_multiplier != 1)
    fail("{}: depth_multiplier is for separable convolutions alone.", function);
  Shape shape = {transposed ? channels : filters,
                 (transposed ? filters : channels) / options.groups};
  Dim fan_in = shape[1];
  for (const ConvAxis& axis : conv_axes(function, rank, size, options)) {
    shape.emplace_back(axis.window.size);
    fan_in = fan_in * axis.window.size;
  }
  const auto parameter = [&](std::string_view name, const Shape& sizes, const Initializer& given) {
    return scope.parameter(name, sizes, or_default(given, fan_in), x.dtype());
  };
  const Tensor weight = parameter("weight", shape, options.weight_init);
  const Tensor y =
      (transposed ? convolve_transposed_as : convolve_as)(function, x, weight, options);
  if (!options.bias) omit_bias(function, scope, "bias", options.bias_init);
  return options.bias ? y + parameter("bias", {filters}, options.bias_init) : y;
}

Tensor separable_layer(std::string_view function, int rank, const Scope& scope, const Tensor& x,
                       std::int64_t filters, const PerAxis& size, const ConvOptions& options) {
  if (options.depth_multiplier < 1)
    fail("{}: expected a depth_multiplier of 1 or more, got {}.", function,
         options.depth_multiplier);
  ConvOptions apart = options;
  apart.groups = fixed_channels(function, rank, x, filters, options.groups);
  apart.bias = false;
  apart.bias_init = {};
  apart.depth_multiplier = 1;
  const Tensor y = conv_layer(function, rank, false, scope / "depthwise", x,
                              apart.groups * options.depth_multiplier, size, apart);
  return conv_layer(function, rank, false, scope / "pointwise", y, filters, 1,
                    {.groups = options.groups,
                     .bias = options.bias,
                     .weight_init = options.weight_init,
                     .bias_init = options.bias_init});
}

void refuse_layer_options(std::string_view function, const ConvOptions& options) {
  if (options.weight_init || options.bias_init || options.depth_multiplier != 1)
    fail("{}: initializers and depth_multiplier are for layers, which make their weights.",
         function);
}

}  // namespace

Padding Padding::ends(PerAxis before, PerAxis after) {
  Padding padding;
  padding.before = std::move(before);
  padding.after = std::move(after);
  return padding;
}

Tensor convolve(const Operand& x, const Operand& weight, const ConvOptions& options) {
  refuse_layer_options("convolve", options);
  return convolve_as("convolve", x, weight, options);
}

Tensor convolve_transposed(const Operand& x, const Operand& weight, const ConvOptions& options) {
  refuse_layer_options("convolve_transposed", options);
  return convolve_transposed_as("convolve_transposed", x, weight, options);
}

Tensor conv1d(const Scope& scope, const Operand& x, std::int64_t filters, const PerAxis& size,
              const ConvOptions& options) {
  return conv_layer("conv1d", 1, false, scope, x, filters, size, options);
}

Tensor conv2d(const Scope& scope, const Operand& x, std::int64_t filters, const PerAxis& size,
              const ConvOptions& options) {
  return conv_layer("conv2d", 2, false, scope, x, filters, size, options);
}

Tensor conv3d(const Scope& scope, const Operand& x, std::int64_t filters, const PerAxis& size,
              const ConvOptions& options) {
  return conv_layer("conv3d", 3, false, scope, x, filters, size, options);
}

Tensor conv_transpose1d(const Scope& scope, const Operand& x, std::int64_t filters,
                        const PerAxis& size, const ConvOptions& options) {
  return conv_layer("conv_transpose1d", 1, true, scope, x, filters, size, options);
}

Tensor conv_transpose2d(const Scope& scope, const Operand& x, std::int64_t filters,
                        const PerAxis& size, const ConvOptions& options) {
  return conv_layer("conv_transpose2d", 2, true, scope, x, filters, size, options);
}

Tensor conv_transpose3d(const Scope& scope, const Operand& x, std::int64_t filters,
                        const PerAxis& size, const ConvOptions& options) {
  return conv_layer("conv_transpose3d", 3, true, scope, x, filters, size, options);
}

Tensor separable_conv1d(const Scope& scope, const Operand& x, std::int64_t filters,
                        const PerAxis& size, const ConvOptions& options) {
  return separable_layer("separable_conv1d", 1, scope, x, filters, size, options);
}

Tensor separable_conv2d(const Scope& scope, const Operand& x, std::int64_t filters,
                        const PerAxis& size, const ConvOptions& options) {
  return separable_layer("separable_conv2d", 2, scope, x, filters, size, options);
}

Tensor separable_conv3d(const Scope& scope, const Operand& x, std::int64_t filters,
                        const PerAxis& size, const ConvOptions& options) {
  return separable_layer("separable_conv3d", 3, scope, x, filters, size, options);
}

Tensor conv_lengths(const Operand& lengths, const PerAxis& size, const ConvOptions& options) {
  constexpr std::string_view kName = "conv_lengths";
  const ConvAxis axis = ragged_conv_axis(kName, size, options);
  const Tensor steps = integer_lengths(kName, lengths);
  const std::int64_t slack =
      axis.rule == Padding::counted ? axis.before + axis.after - axis.window.span() : -1;
  return where(steps > 0, floor_divide(maximum(steps + slack, 0), axis.window.step) + 1, steps);
}

Tensor conv_transpose_lengths(const Operand& lengths, const PerAxis& size,
                              const ConvOptions& options) {
  constexpr std::string_view kName = "conv_transpose_lengths";
  const ConvAxis axis = ragged_conv_axis(kName, size, options);
  const Tensor steps = integer_lengths(kName, lengths);
  return where(steps > 0, maximum(steps * axis.window.step + axis.surplus(), 0), steps);
}

}  // namespace ingot::nn

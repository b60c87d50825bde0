// Layers that mix neighbouring positions of [batch, spatial..., channels].

#include "ingot/base/format.h"
#include "ingot/graph/elementwise.h"
#include "ingot/nn/normalization.h"
#include "ingot/nn/pooling.h"
#include "ingot/nn/resize.h"
#include "ingot/ops/manipulation.h"
#include "ingot/tasks/network/kinds.h"

namespace ingot::tasks {
namespace {

using Counts = Section::Counts;

/// `x` with `axes` spatial axes. An array without channels gets one; and to two axes, a sequence is
/// a picture with its features upright, as a spectrogram is.
Padded with_axes(const Padded& x, int axes) {
  if (axes == 1) return as_sequence(x);
  if (x.values.rank() != axes + 1) return x;
  const Tensor values = x.lengths.defined() ? moveaxis(x.values, 1, -1) : x.values;
  return {expand_dims(values, -1), x.lengths};
}

using Convolve = Tensor (*)(const nn::Scope& scope, const Operand& x, std::int64_t filters,
                            const nn::PerAxis& size, const nn::ConvOptions& options);
/// By the number of axes: plain, separable and transposed.
constexpr Convolve kConvolutions[3][3] = {{nn::conv1d, nn::separable_conv1d, nn::conv_transpose1d},
                                          {nn::conv2d, nn::separable_conv2d, nn::conv_transpose2d},
                                          {nn::conv3d, nn::separable_conv3d, nn::conv_transpose3d}};

nn::Padding read_padding(Section& settings) {
  if (!settings.holds_text("padding")) {
    const std::optional<Counts> counts = settings.counts("padding", 0);
    return counts ? nn::Padding::ends(*counts, *counts) : nn::Padding(nn::Padding::same);
  }
  const auto rule = settings.choice("padding", {"same", "valid", "causal"});
  if (rule == "valid") return {};
  return rule == "same" ? nn::Padding::same : nn::Padding::causal;
}

template <int kAxes>
Layer read_convolution(Section& settings) {
  const std::int64_t filters = required_count(settings, "filters");
  const nn::PerAxis size = settings.counts("size").value_or(Counts{3});
  const nn::ConvOptions given = {.stride = settings.counts("stride").value_or(Counts{1}),
                                 .dilation = settings.counts("dilation").value_or(Counts{1}),
                                 .padding = read_padding(settings),
                                 .groups = settings.count("groups").value_or(1),
                                 .length_axis = kAxes,
                                 .bias = settings.flag("bias").value_or(true)};
  const bool separable = settings.flag("separable").value_or(false);
  const bool transposed = settings.flag("transposed").value_or(false);
  if (separable && transposed)
    settings.reject("transposed", "a convolution cannot be both separable and transposed");
  if (size.size() != 1 && size.size() != kAxes)
    settings.reject("size", fmt::format("'size' should be one number, or a list of {}", kAxes));

  return {[=](const nn::Scope& scope, const Padded& input, const Demands& demands) {
    const Padded x = with_axes(input, kAxes);
    Shape factors = {max(x.values.dim(-1) / given.groups, 1), filters};
    for (int axis = 0; axis < kAxes; ++axis) factors.emplace_back(size.along(axis));
    check_weight_count(factors);
    nn::ConvOptions options = given;
    options.lengths = x.lengths;
    if (kAxes > 1 || transposed || given.stride[0] > 1) refuse_if_causal(demands);
    if (demands.causal) options.padding = nn::Padding::causal;
    const Convolve convolve = kConvolutions[kAxes - 1][transposed ? 2 : int{separable}];
    Padded y = {convolve(scope, x.values, filters, size, options)};
    if (x.lengths.defined())
      y.lengths =
          (transposed ? nn::conv_transpose_lengths : nn::conv_lengths)(x.lengths, size, options);
    return y;
  }};
}

/// A last window may hang over the end, so that no input is too small.
template <auto kPool>
Layer read_pool(Section& settings) {
  const nn::PerAxis size = settings.counts("size").value_or(Counts{2});
  const nn::PoolOptions given = {.stride = nn::PerAxis(settings.counts("stride").value_or(size)),
                                 .padding = settings.counts("padding", 0).value_or(Counts{0}),
                                 .ceil_mode = true};
  return {[=](const nn::Scope&, const Padded& x, const Demands& demands) {
    refuse_if_causal(demands);
    nn::PoolOptions options = given;
    options.lengths = x.lengths;
    options.length_axis = length_axis(x);
    return Padded{kPool(x.values, size, options),
                  x.lengths.defined() ? nn::pool_lengths(x.lengths, size, options) : Tensor()};
  }};
}

/// Where each step is owed an answer, time stays.
template <auto kPool, auto kReduce>
Layer read_global_pool(Section&) {
  return {[](const nn::Scope&, const Padded& x, const Demands& demands) {
    if (x.values.rank() == 2) return x;
    if (!demands.per_step) return Padded{kPool(x.values, {x.lengths, length_axis(x)})};
    Padded y = x;
    while (y.values.rank() > 3) y.values = kReduce(y.values, 1, {});
    return y;
  }};
}

template <auto kPool>
Layer read_adaptive_pool(Section& settings) {
  settings.require("size");
  const Counts sizes = settings.counts("size").value_or(Counts());
  return {[=](const nn::Scope&, const Padded& x, const Demands&) {
    if (x.lengths.defined()) fail("its examples differ in length; a global pool can take them.");
    return Padded{kPool(x.values, Shape(sizes.begin(), sizes.end()))};
  }};
}

Layer read_upsample(Section& settings) {
  const std::int64_t factor = settings.count("factor", 1, 1024).value_or(2);
  const bool linear = settings.choice("mode", {"nearest", "linear"}) == "linear";
  return {[=](const nn::Scope&, const Padded& x, const Demands& demands) {
    refuse_if_causal(demands);
    if (linear && x.lengths.defined())
      fail("its examples differ in length, and the mode 'linear' would blend in the padding.");
    const auto mode = linear ? nn::Interpolation::linear : nn::Interpolation::nearest;
    return Padded{nn::upsample(x.values, factor, {.mode = mode}),
                  x.lengths.defined() ? x.lengths * factor : Tensor()};
  }};
}

Layer read_batch_norm(Section& settings) {
  const double momentum = settings.number("momentum", 0, 1).value_or(0.1);
  return {[=](const nn::Scope& scope, const Padded& x, const Demands& demands) {
    refuse_if_causal(demands);
    const nn::BatchNormOptions options = {
        .momentum = momentum, .lengths = x.lengths, .length_axis = length_axis(x)};
    return Padded{nn::batch_norm(demands.norm_scope(scope), x.values, options), x.lengths};
  }};
}

Layer read_group_norm(Section& settings) {
  const std::int64_t groups = required_count(settings, "groups");
  return {[=](const nn::Scope& scope, const Padded& x, const Demands& demands) {
    refuse_if_causal(demands);
    const nn::GroupNormOptions options = {.lengths = x.lengths, .length_axis = length_axis(x)};
    return Padded{nn::group_norm(scope, x.values, groups, options), x.lengths};
  }};
}

using Reduce = Tensor (*)(const Operand& x, const Over& axes, ReduceOptions options);

constexpr LayerKind kSpatialLayers[] = {
    {"conv1d", read_convolution<1>, 1, false},
    {"conv2d", read_convolution<2>, 2, false},
    {"conv3d", read_convolution<3>, 3, false},
    {"max_pool", read_pool<nn::max_pool>, 1, false},
    {"avg_pool", read_pool<nn::avg_pool>, 1, false},
    {"global_max_pool", read_global_pool<nn::global_max_pool, static_cast<Reduce>(max)>},
    {"global_avg_pool", read_global_pool<nn::global_avg_pool, static_cast<Reduce>(mean)>},
    {"adaptive_max_pool", read_adaptive_pool<nn::adaptive_max_pool>, 1, false},
    {"adaptive_avg_pool", read_adaptive_pool<nn::adaptive_avg_pool>, 1, false},
    {"upsample", read_upsample, 1, false},
    {"batch_norm", read_batch_norm, 0, false},
    {"group_norm", read_group_norm, 0, false},
};

}  // namespace

std::span<const LayerKind> spatial_layers() { return kSpatialLayers; }

}  // namespace ingot::tasks

// Pooling, resizing, normalization, and the activations that networks alone use.

#include "bind.h"
#include "choice.h"
#include "ingot/nn/normalization.h"
#include "ingot/nn/pooling.h"
#include "ingot/nn/resize.h"
#include "ingot/ops/activations.h"

namespace ingot::python {
namespace {

using MaybeTensor = std::optional<Tensor>;

/// `Axes` is what takes one integer or several from Python.
nn::PerAxis per_axis(const Axes& numbers) { return std::vector<std::int64_t>(numbers); }

nn::PoolOptions pool_options(const std::optional<Axes>& stride, const Axes& padding,
                             const Axes& dilation, bool ceil_mode, const MaybeTensor& lengths,
                             int length_axis) {
  return {.stride = stride ? std::optional(per_axis(*stride)) : std::nullopt,
          .padding = per_axis(padding),
          .dilation = per_axis(dilation),
          .ceil_mode = ceil_mode,
          .lengths = lengths.value_or(Tensor()),
          .length_axis = length_axis};
}

void bind_pools(nb::module_& m) {
  using Stride = std::optional<Axes>;
  def(
      m, "max_pool",
      [](const Operand& x, const Axes& size, const Stride& stride, const Axes& padding,
         const Axes& dilation, bool ceil_mode, const MaybeTensor& lengths, int axis) {
        return nn::max_pool(x, per_axis(size),
                            pool_options(stride, padding, dilation, ceil_mode, lengths, axis));
      },
      "The largest in each window of [batch, 1 to 3 spatial axes, channels], as in PyTorch.", "x"_a,
      "size"_a, nb::kw_only(), "stride"_a = nb::none(), "padding"_a = 0, "dilation"_a = 1,
      "ceil_mode"_a = false, "lengths"_a = nb::none(), "length_axis"_a = 1);
  def(
      m, "avg_pool",
      [](const Operand& x, const Axes& size, const Stride& stride, const Axes& padding,
         const Axes& dilation, bool ceil_mode, bool count_include_pad, const MaybeTensor& lengths,
         int axis) {
        nn::PoolOptions options = pool_options(stride, padding, dilation, ceil_mode, lengths, axis);
        options.count_include_pad = count_include_pad;
        return nn::avg_pool(x, per_axis(size), options);
      },
      "The mean of each window of [batch, 1 to 3 spatial axes, channels], as in PyTorch.", "x"_a,
      "size"_a, nb::kw_only(), "stride"_a = nb::none(), "padding"_a = 0, "dilation"_a = 1,
      "ceil_mode"_a = false, "count_include_pad"_a = true, "lengths"_a = nb::none(),
      "length_axis"_a = 1);
  def(
      m, "pool_lengths",
      [](const Operand& lengths, const Axes& size, const Stride& stride, const Axes& padding,
         const Axes& dilation, bool ceil_mode, int axis) {
        return nn::pool_lengths(lengths, per_axis(size),
                                pool_options(stride, padding, dilation, ceil_mode, {}, axis));
      },
      "How many outputs of a pooling belong to examples of these lengths.", "lengths"_a, "size"_a,
      nb::kw_only(), "stride"_a = nb::none(), "padding"_a = 0, "dilation"_a = 1,
      "ceil_mode"_a = false, "length_axis"_a = 1);

  const auto def_global = [&](const char* name, decltype(&nn::global_max_pool) pool,
                              const char* doc) {
    def(
        m, name,
        [pool](const Operand& x, const MaybeTensor& lengths, int axis) {
          return pool(x, {lengths.value_or(Tensor()), axis});
        },
        doc, "x"_a, nb::kw_only(), "lengths"_a = nb::none(), "length_axis"_a = 1);
  };
  def_global("global_max_pool", nn::global_max_pool,
             "The largest over all spatial axes: [batch, channels].");
  def_global("global_avg_pool", nn::global_avg_pool,
             "The mean over all spatial axes: [batch, channels].");
  def(m, "adaptive_max_pool", nn::adaptive_max_pool, "Max pooling to the given spatial sizes.",
      "x"_a, "sizes"_a);
  def(m, "adaptive_avg_pool", nn::adaptive_avg_pool, "Average pooling to the given spatial sizes.",
      "x"_a, "sizes"_a);
}

void bind_resizing(nb::module_& m) {
  static constexpr auto kMode = [](std::string_view function, std::string_view mode) {
    return choice<nn::Interpolation>(function, mode, {"nearest", "linear"});
  };
  def(
      m, "resize",
      [](const Operand& x, const Shape& sizes, std::string_view mode, bool align_corners) {
        return nn::resize(x, sizes, {kMode("resize", mode), align_corners});
      },
      "To the given spatial sizes. `mode` is 'nearest' or 'linear', which for images is bilinear.",
      "x"_a, "sizes"_a, nb::kw_only(), "mode"_a = "nearest", "align_corners"_a = false);
  def(
      m, "upsample",
      [](const Operand& x, std::int64_t factor, std::string_view mode, bool align_corners) {
        return nn::upsample(x, factor, {kMode("upsample", mode), align_corners});
      },
      "`resize` to `factor` times each spatial size.", "x"_a, "factor"_a, nb::kw_only(),
      "mode"_a = "nearest", "align_corners"_a = false);
}

void bind_norms(nb::module_& m) {
  const nn::BatchNormOptions usual;
  def(
      m, "batch_norm",
      [](const nn::Scope& scope, const Operand& x, double eps, double momentum, bool affine,
         bool track_running_stats, const MaybeTensor& lengths, int axis, const MaybeTensor& mask) {
        return nn::batch_norm(scope, x,
                              {eps, momentum, affine, track_running_stats,
                               lengths.value_or(Tensor()), axis, mask.value_or(Tensor())});
      },
      "Standardizes each channel of [batch, ..., channels], with PyTorch's weights and buffers.\n\n"
      "Positions beyond `lengths`, or where `mask` is false, do not count and become 0.",
      "scope"_a, "x"_a, nb::kw_only(), "eps"_a = usual.eps, "momentum"_a = usual.momentum,
      "affine"_a = true, "track_running_stats"_a = true, "lengths"_a = nb::none(),
      "length_axis"_a = 1, "mask"_a = nb::none());
  def(
      m, "group_norm",
      [](const nn::Scope& scope, const Operand& x, std::int64_t groups, double eps, bool affine,
         const MaybeTensor& lengths, int axis, const MaybeTensor& mask) {
        return nn::group_norm(
            scope, x, groups,
            {eps, affine, lengths.value_or(Tensor()), axis, mask.value_or(Tensor())});
      },
      "Standardizes each example of [batch, ..., channels], in `groups` runs of channels.",
      "scope"_a, "x"_a, "groups"_a, nb::kw_only(), "eps"_a = nn::GroupNormOptions().eps,
      "affine"_a = true, "lengths"_a = nb::none(), "length_axis"_a = 1, "mask"_a = nb::none());
  def(
      m, "layer_norm",
      [](const nn::Scope& scope, const Operand& x, double eps, bool affine, bool bias) {
        return nn::layer_norm(scope, x, {eps, affine, bias});
      },
      "x with mean 0 and variance 1 over its last axis, times `weight`, plus `bias`.", "scope"_a,
      "x"_a, nb::kw_only(), "eps"_a = nn::LayerNormOptions().eps, "affine"_a = true,
      "bias"_a = true);
  def(
      m, "rms_norm",
      [](const nn::Scope& scope, const Operand& x, std::optional<double> eps, bool affine) {
        return nn::rms_norm(scope, x, {eps, affine});
      },
      "x over the root of its mean square along the last axis, times `weight`.", "scope"_a, "x"_a,
      nb::kw_only(), "eps"_a = nb::none(), "affine"_a = true);
}

void bind_layers(nb::module_& root) {
  def_unary(root, "gelu_tanh", gelu_tanh, "The approximation of `gelu` by tanh.");
  def_unary(root, "relu6", relu6, "x limited to [0, 6], with gradient 0 at both limits.");
  def(root, "elu", elu, "x where it is positive, else alpha * (exp(x) - 1).", "x"_a,
      "alpha"_a = 1.0);
  def_unary(root, "selu", selu, "The multiple of an `elu` that keeps mean 0 and variance 1.");
  def_unary(root, "hard_sigmoid", hard_sigmoid, "relu6(x + 3) / 6.");
  def_unary(root, "hard_swish", hard_swish, "x * hard_sigmoid(x).");

  nb::module_ m = root.def_submodule("nn");
  bind_pools(m);
  bind_resizing(m);
  bind_norms(m);
}

const Bindings kLayerBindings(bind_layers);

}  // namespace
}  // namespace ingot::python

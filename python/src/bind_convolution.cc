
#include "ingot/nn/convolution.h"
#include "nn_options.h"

namespace ingot::python {
namespace {

using ConvEnds = std::pair<std::int64_t, std::int64_t>;
using ConvMargins = std::vector<std::variant<std::int64_t, ConvEnds>>;
using ConvPadding = std::variant<std::int64_t, std::string, ConvMargins>;

nn::Padding conv_padding(const ConvPadding& padding) {
  if (const auto* all = std::get_if<std::int64_t>(&padding)) return *all;
  if (const auto* rule = std::get_if<std::string>(&padding))
    return choice<nn::Padding::Rule>("padding", *rule, {"valid", "same", "same_lower", "causal"});
  std::vector<std::int64_t> before;
  std::vector<std::int64_t> after;
  for (const auto& margin : std::get<ConvMargins>(padding)) {
    const auto* both = std::get_if<std::int64_t>(&margin);
    const ConvEnds ends = both ? ConvEnds(*both, *both) : std::get<ConvEnds>(margin);
    before.push_back(ends.first);
    after.push_back(ends.second);
  }
  return nn::Padding::ends(before, after);
}

/// Binds `function(arguments..., options)`, with the options that all convolutions have as its last
/// keywords.
template <class... Arguments>
void def_with_conv_options(nb::module_& m, const char* name, auto function, const char* doc,
                           const auto&... parameters) {
  def(
      m, name,
      [function](Arguments... arguments, const PerAxisLike& stride, const PerAxisLike& dilation,
                 const ConvPadding& padding, std::string_view mode, std::int64_t groups,
                 const MaybeTensor& lengths, int length_axis, const PerAxisLike& output_padding,
                 const std::optional<Shape>& input_shape,
                 const std::optional<Shape>& weight_shape) {
        return function(
            arguments...,
            nn::ConvOptions{
                stride, dilation, conv_padding(padding),
                choice<PadMode>("padding_mode", mode,
                                {"zeros", "replicate", "reflect", "symmetric", "circular"}),
                groups, or_empty(lengths), length_axis, output_padding,
                input_shape.value_or(Shape()), weight_shape.value_or(Shape())});
      },
      doc, parameters..., "stride"_a = 1, "dilation"_a = 1, "padding"_a = 0,
      "padding_mode"_a = "zeros", "groups"_a = 1, "lengths"_a = nb::none(), "length_axis"_a = 1,
      "output_padding"_a = 0, "input_shape"_a = nb::none(), "weight_shape"_a = nb::none());
}

void def_conv_layer(nb::module_& m, const char* name, decltype(&nn::conv1d) layer,
                    const char* doc) {
  using Init = const std::optional<PyInitializer>&;
  def_with_conv_options<const nn::Scope&, const Operand&, std::int64_t, const PerAxisLike&, bool,
                        Init, Init, std::int64_t>(
      m, name,
      [layer](const nn::Scope& scope, const Operand& x, std::int64_t filters,
              const PerAxisLike& size, bool bias, Init weight_init, Init bias_init,
              std::int64_t depth_multiplier, nn::ConvOptions options) {
        options.bias = bias;
        options.weight_init = from_python(weight_init);
        options.bias_init = from_python(bias_init);
        options.depth_multiplier = depth_multiplier;
        return layer(scope, x, filters, size, options);
      },
      doc, "scope"_a, "x"_a, "filters"_a, "size"_a, nb::kw_only(), "bias"_a = true,
      "weight_init"_a = nb::none(), "bias_init"_a = nb::none(), "depth_multiplier"_a = 1);
}

void def_convolve(nb::module_& m, const char* name, decltype(&nn::convolve) function,
                  const char* doc) {
  def_with_conv_options<const Operand&, const Operand&>(m, name, function, doc, "x"_a, "weight"_a,
                                                        nb::kw_only());
}

void def_conv_lengths(nb::module_& m, const char* name, decltype(&nn::conv_lengths) function) {
  def(
      m, name,
      [function](const Operand& lengths, const PerAxisLike& size, const PerAxisLike& stride,
                 const PerAxisLike& dilation, const ConvPadding& padding, int length_axis,
                 const PerAxisLike& output_padding) {
        return function(lengths, size,
                        {.stride = stride,
                         .dilation = dilation,
                         .padding = conv_padding(padding),
                         .length_axis = length_axis,
                         .output_padding = output_padding});
      },
      "How many outputs along `length_axis` belong to examples of these lengths.", "lengths"_a,
      "size"_a, nb::kw_only(), "stride"_a = 1, "dilation"_a = 1, "padding"_a = 0,
      "length_axis"_a = 1, "output_padding"_a = 0);
}

void bind_convolution(nb::module_& root) {
  nb::module_ m = root.def_submodule("nn");
  def_convolve(m, "convolve", nn::convolve,
               "[batch, spatial..., channels] by [filters, channels / groups, size...].\n\n"
               "`padding` is a count, a count or a pair of them for each spatial axis, 'valid', "
               "'same', 'same_lower' or 'causal'. `padding_mode` is 'zeros', 'replicate', "
               "'reflect', 'symmetric' or 'circular'.");
  def_convolve(m, "convolve_transposed", nn::convolve_transposed,
               "The transpose of `convolve`, by [channels, filters / groups, size...].");

  const char* doc = "`convolve` with PyTorch's `weight` and `bias`.";
  def_conv_layer(m, "conv1d", nn::conv1d, doc);
  def_conv_layer(m, "conv2d", nn::conv2d, doc);
  def_conv_layer(m, "conv3d", nn::conv3d, doc);
  doc = "`convolve_transposed` with PyTorch's `weight` and `bias`.";
  def_conv_layer(m, "conv_transpose1d", nn::conv_transpose1d, doc);
  def_conv_layer(m, "conv_transpose2d", nn::conv_transpose2d, doc);
  def_conv_layer(m, "conv_transpose3d", nn::conv_transpose3d, doc);
  doc = "A convolution of each channel alone, `depthwise`, and then one of size 1, `pointwise`.";
  def_conv_layer(m, "separable_conv1d", nn::separable_conv1d, doc);
  def_conv_layer(m, "separable_conv2d", nn::separable_conv2d, doc);
  def_conv_layer(m, "separable_conv3d", nn::separable_conv3d, doc);

  def_conv_lengths(m, "conv_lengths", nn::conv_lengths);
  def_conv_lengths(m, "conv_transpose_lengths", nn::conv_transpose_lengths);
}

const Bindings kConvolutionBindings(bind_convolution);

}  // namespace
}  // namespace ingot::python

#pragma once

// Convolution over 1, 2 or 3 spatial axes, of [batch, spatial..., channels]. As in PyTorch, the
// filter is not flipped.

#include <initializer_list>
#include <type_traits>
#include <vector>

#include "ingot/nn/weights.h"
#include "ingot/ops/pad.h"

namespace ingot::nn {

/// One number for all spatial axes, or one for each.
struct PerAxis : std::vector<std::int64_t> {
  PerAxis(std::int64_t all) : vector{all} {}
  PerAxis(std::initializer_list<std::int64_t> each) : vector(each) {}
  PerAxis(std::vector<std::int64_t> each) : vector(std::move(each)) {}
  /// Deleted so that `Padding::same`, given to a pooling, is not silently taken as a number.
  template <class Rule>
    requires std::is_enum_v<Rule>
  PerAxis(Rule) = delete;

  /// The number for spatial axis `axis`, counted from 0.
  std::int64_t along(std::size_t axis) const { return at(size() == 1 ? 0 : axis); }
};

/// What is added around the input: counts, or a rule.
struct Padding {
  enum Rule : std::uint8_t {
    counted,
    same,        // ceil(length / stride) outputs; any extra element goes after the input
    same_lower,  // the same, but it goes before
    causal,      // all before, so that no output sees a later step
  };

  /// These counts go at both ends.
  Padding(std::int64_t all = 0) : before(all), after(all) {}
  Padding(std::initializer_list<std::int64_t> each) : before(each), after(each) {}
  Padding(Rule rule) : rule(rule) {}
  static Padding ends(PerAxis before, PerAxis after);

  Rule rule = counted;
  PerAxis before = 0;
  PerAxis after = 0;
};

struct ConvOptions {
  PerAxis stride = 1;
  PerAxis dilation = 1;
  /// A transposed convolution takes this much away from its result.
  Padding padding;
  /// What the padding holds; by default, zeros.
  PadMode padding_mode = PadMode::constant;
  /// The channels and the filters form this many groups, and a filter reads only its own group's
  /// channels. With one group for each channel, the convolution is depthwise.
  std::int64_t groups = 1;
  /// Integers [batch]: where each example ends along axis `length_axis` of the input. Each example
  /// is convolved as if it were alone; the values beyond its length have no effect.
  Tensor lengths;
  int length_axis = 1;
  /// Extra outputs at the end of a transposed convolution.
  PerAxis output_padding = 0;
  /// If given, these are asserted as by `assert_shape`: -1 stands for any size.
  Shape input_shape;
  Shape weight_shape;

  // The layers use the options below; `convolve` and `convolve_transposed` do not.
  bool bias = true;
  /// By default both are uniform within 1 / sqrt(the size of `weight[0]`), as in PyTorch.
  Initializer weight_init;
  Initializer bias_init;
  /// How many filters the first half of a separable convolution has for each channel.
  std::int64_t depth_multiplier = 1;
};

/// [batch, spatial..., channels] to [batch, outputs..., filters], by `weight` [filters, channels /
/// groups, size...]. A sequence that is shorter than the filter is extended with zeros, and gives
/// one output.
Tensor convolve(const Operand& x, const Operand& weight, const ConvOptions& options = {});

/// The transpose of `convolve`, as a linear map: `weight` is [channels, filters / groups, size...].
/// With a padding rule, there are `stride` outputs for each input.
Tensor convolve_transposed(const Operand& x, const Operand& weight,
                           const ConvOptions& options = {});

/// `convolve` with the parameter `weight`, plus `bias`.
Tensor conv1d(const Scope& scope, const Operand& x, std::int64_t filters, const PerAxis& size,
              const ConvOptions& options = {});
Tensor conv2d(const Scope& scope, const Operand& x, std::int64_t filters, const PerAxis& size,
              const ConvOptions& options = {});
Tensor conv3d(const Scope& scope, const Operand& x, std::int64_t filters, const PerAxis& size,
              const ConvOptions& options = {});

/// `convolve_transposed` with the parameter `weight`, plus `bias`.
Tensor conv_transpose1d(const Scope& scope, const Operand& x, std::int64_t filters,
                        const PerAxis& size, const ConvOptions& options = {});
Tensor conv_transpose2d(const Scope& scope, const Operand& x, std::int64_t filters,
                        const PerAxis& size, const ConvOptions& options = {});
Tensor conv_transpose3d(const Scope& scope, const Operand& x, std::int64_t filters,
                        const PerAxis& size, const ConvOptions& options = {});

/// A convolution of each channel alone, in the scope `depthwise` and without a bias; then one of
/// size 1 that mixes them, in the scope `pointwise`.
Tensor separable_conv1d(const Scope& scope, const Operand& x, std::int64_t filters,
                        const PerAxis& size, const ConvOptions& options = {});
Tensor separable_conv2d(const Scope& scope, const Operand& x, std::int64_t filters,
                        const PerAxis& size, const ConvOptions& options = {});
Tensor separable_conv3d(const Scope& scope, const Operand& x, std::int64_t filters,
                        const PerAxis& size, const ConvOptions& options = {});

/// How many outputs along `length_axis` belong to examples of these lengths; the rest are padding.
/// An empty example has none.
Tensor conv_lengths(const Operand& lengths, const PerAxis& size, const ConvOptions& options = {});
Tensor conv_transpose_lengths(const Operand& lengths, const PerAxis& size,
                              const ConvOptions& options = {});

}  // namespace ingot::nn

#pragma once

// Convolution over time. As in PyTorch, the filter is not flipped.

#include "ingot/nn/weights.h"

namespace ingot::nn {

/// The zeros around a sequence: one count for both ends, a count for each, or a rule.
struct Padding {
  enum Rule : std::uint8_t {
    counted,
    same,        // ceil(length / stride) outputs; an odd zero goes after the sequence
    same_lower,  // the same, but it goes before
    causal,      // all before, so that no output sees a later step
  };

  Padding(std::int64_t both = 0) : before(both), after(both) {}
  Padding(std::int64_t before, std::int64_t after) : before(before), after(after) {}
  Padding(Rule rule) : rule(rule) {}

  Rule rule = counted;
  std::int64_t before = 0;
  std::int64_t after = 0;
};

struct Conv1dOptions {
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  Padding padding;
  /// Integers [batch]. Steps beyond them are read as zeros, whatever they hold.
  Tensor lengths;
  // The rest concerns `conv1d` alone.
  bool bias = true;
  /// By default both are uniform within 1 / sqrt(channels * width), as in PyTorch.
  Initializer weight_init;
  Initializer bias_init;
};

/// [batch, time, channels] to [batch, outputs, filters], by `weight` [filters, channels, width]. A
/// sequence that is shorter than the filter is extended with zeros, and gives one output.
Tensor convolve(const Operand& x, const Operand& weight, const Conv1dOptions& options = {});

/// `convolve` with the parameter `weight`, plus `bias`.
Tensor conv1d(const Scope& scope, const Operand& x, std::int64_t filters, std::int64_t width,
              const Conv1dOptions& options = {});

/// How many outputs belong to sequences of these lengths; the rest are padding. An empty sequence
/// has none.
Tensor conv1d_lengths(const Operand& lengths, std::int64_t width,
                      const Conv1dOptions& options = {});

}  // namespace ingot::nn

#pragma once

// Connectionist temporal classification: training and reading a model that scores every frame, when
// the targets say what was said but not when.

#include <span>
#include <vector>

#include "ingot/nn/losses.h"

namespace ingot::nn {

struct CtcOptions {
  /// The class that stands for no label.
  std::int64_t blank = 0;
  /// As in PyTorch, `mean` first divides each loss by the length of its target.
  Reduction reduction = Reduction::mean;
  /// Whether a target that no alignment spells costs 0, and not infinity. Its gradient is 0 always.
  bool zero_infinity = false;
};

/// The negative log-likelihood of `targets` [batch, labels] under raw `logits`
/// [batch, time, classes]. What lies beyond an example's two lengths has no effect. A length out of
/// range fails the call, as does a label that is the blank or no class.
Tensor ctc_loss(const Operand& logits, const Operand& targets, const Operand& logit_lengths,
                const Operand& target_lengths, const CtcOptions& options = {});

using Labels = std::vector<std::int64_t>;

/// The fewest frames that can spell `target`: one for each label, and a blank between equal ones.
std::int64_t ctc_frames_needed(std::span<const std::int64_t> target);

// The decoders read their tensors at once, so those must not depend on an input.

struct GreedyOptions {
  std::int64_t blank = 0;
};

/// For each example, the likeliest class of each frame, without repeats and then without blanks.
std::vector<Labels> ctc_greedy_decode(const Operand& logits, const Operand& lengths,
                                      GreedyOptions options = {});

struct BeamOptions {
  std::int64_t blank = 0;
  /// How many prefixes survive each frame.
  std::int64_t width = 16;
};

struct Hypothesis {
  Labels labels;
  /// Of all its alignments that stayed in the beam.
  double log_probability;
};

/// Prefix beam search. For each example, from 1 to `width` label sequences, the likeliest first.
std::vector<std::vector<Hypothesis>> ctc_beam_decode(const Operand& logits, const Operand& lengths,
                                                     BeamOptions options = {});

}  // namespace ingot::nn

#pragma once

// Connectionist temporal classification: the loss and the decoders for a model that scores every
// frame, and is trained on transcripts that are not aligned with the frames.

#include <span>
#include <vector>

#include "ingot/nn/losses.h"

namespace ingot::nn {

struct CtcOptions {
  /// The class that stands for no label.
  std::int64_t blank = 0;
  /// As in PyTorch, `mean` first divides each loss by the length of its target.
  Reduction reduction = Reduction::mean;
  /// Gives a target that needs too many frames a loss of 0, not infinity. Its gradient is always 0.
  bool zero_infinity = false;
};

/// The negative log-likelihood of `targets` [batch, labels] under raw `logits`
/// [batch, time, classes]. What lies beyond an example's two lengths has no effect. A length out of
/// range fails the call, as does a label that is the blank or out of range.
Tensor ctc_loss(const Operand& logits, const Operand& targets, const Operand& logit_lengths,
                const Operand& target_lengths, const CtcOptions& options = {});

using Labels = std::vector<std::int64_t>;

/// The fewest frames that `target` needs: one for each label, and a blank between equal ones.
std::int64_t ctc_frames_needed(std::span<const std::int64_t> target);

// The decoders run immediately, so give them the results of a call, not tensors that need an input.

struct GreedyOptions {
  std::int64_t blank = 0;
};

/// For each example, the likeliest class of each frame, with repeats merged, then blanks dropped.
std::vector<Labels> ctc_greedy_decode(const Operand& logits, const Operand& lengths,
                                      GreedyOptions options = {});

struct BeamOptions {
  std::int64_t blank = 0;
  /// How many prefixes survive each frame.
  std::int64_t width = 16;
};

struct Hypothesis {
  Labels labels;
  /// The log of the summed probability of those of its alignments that stayed in the beam.
  double log_probability;
};

/// Prefix beam search. For each example, from 1 to `width` label sequences, the likeliest first.
std::vector<std::vector<Hypothesis>> ctc_beam_decode(const Operand& logits, const Operand& lengths,
                                                     BeamOptions options = {});

}  // namespace ingot::nn

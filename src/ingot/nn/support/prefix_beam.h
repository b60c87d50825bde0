#pragma once

#include <map>
#include <utility>

#include "ingot/nn/ctc.h"

namespace ingot::nn {

/// The search under `ctc_beam_decode`, for one example. Prefixes are nodes of a tree, so a frame
/// costs the same however long they have grown.
class PrefixBeam {
 public:
  explicit PrefixBeam(BeamOptions options);

  /// Goes on by one frame of log-probabilities. False if they are no distribution.
  [[nodiscard]] bool read(std::span<const double> frame);
  /// The likeliest first.
  std::vector<Hypothesis> hypotheses() const;

 private:
  /// A prefix, as the number of the prefix before its last label, and that label.
  using Prefix = std::pair<std::int64_t, std::int64_t>;

  struct Entry {
    Prefix prefix;
    // The log-probabilities of its alignments that end in a blank, in a label, and in either.
    double in_blank;
    double in_label;
    double total;
  };

  std::int64_t number_of(const Prefix& prefix);

  BeamOptions options_;
  std::vector<Prefix> tree_;
  std::map<Prefix, std::int64_t> numbers_;
  std::vector<Entry> beam_;
};

}  // namespace ingot::nn

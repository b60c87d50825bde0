#include "ingot/nn/ctc.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <utility>

#include "ingot/base/format.h"
#include "ingot/base/interrupt.h"
#include "ingot/graph/checks.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/layers/ctc.h"
#include "ingot/graph/node.h"
#include "ingot/nn/lengths.h"
#include "ingot/ops/reading.h"
#include "ingot/ops/reduction.h"

namespace ingot::nn {
namespace {

void check_logits(std::string_view function, const Tensor& logits, std::int64_t blank) {
  if (logits.rank() != 3 || !is_floating(logits.dtype())) {
    fail("{}: expected logits as floats of [batch, time, classes], got {}.", function,
         to_string(type_of(logits)));
  }
  if (blank < 0 || is_negative(logits.dim(2) - 1 - blank)) {
    fail("{}: expected the blank to be one of {} classes, got {}.", function, logits.dim(2), blank);
  }
}

Tensor checked_targets(const Tensor& targets, const Tensor& lengths, const Dim& classes,
                       std::int64_t blank) {
  const Tensor labels = astype(targets, int64);
  const Tensor is_label = logical_and(logical_and(labels >= 0, labels < classes), labels != blank);
  return assert_that(labels, logical_or(is_label, logical_not(within_lengths(labels, lengths))),
                     fmt::format("ctc_loss needs targets from 0 to {} that are not the blank, {}",
                                 classes - 1, blank));
}

/// The lengths, after all the checks that a decoder needs.
std::vector<std::int64_t> lengths_to_decode(std::string_view function, const Tensor& logits,
                                            const Tensor& lengths, std::int64_t blank) {
  check_logits(function, logits, blank);
  return read_now(function, checked_lengths(function, logits, lengths)).to_vector<std::int64_t>();
}

[[noreturn]] void reject_frame(std::string_view function, std::int64_t example,
                               std::int64_t frame) {
  fail(
      "{}: the logits of example {} at frame {} give no probabilities: they hold NaN or +inf, or "
      "only -inf.",
      function, example, frame);
}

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

constexpr double kNever = -std::numeric_limits<double>::infinity();
/// What the empty prefix has before it.
constexpr std::int64_t kNothing = -1;

double log_add(double a, double b) {
  const auto [low, high] = std::minmax(a, b);
  return low == kNever ? high : high + std::log1p(std::exp(low - high));
}

PrefixBeam::PrefixBeam(BeamOptions options)
    : options_(options), beam_{{{kNothing, options.blank}, 0, kNever, 0}} {}

std::int64_t PrefixBeam::number_of(const Prefix& prefix) {
  const auto [found, is_new] = numbers_.try_emplace(prefix, std::ssize(tree_));
  if (is_new) tree_.push_back(prefix);
  return found->second;
}

bool PrefixBeam::read(std::span<const double> frame) {
  if (std::ranges::any_of(frame, [](double score) { return std::isnan(score); })) return false;

  // Each prefix may stay as it is, through a blank or a repeat of its last label.
  std::vector<Entry> next;
  std::map<Prefix, std::size_t> places;
  double weakest = std::ssize(beam_) < options_.width ? kNever : 0;
  for (const Entry& entry : beam_) {
    places[entry.prefix] = next.size();
    const double in_blank = entry.total + frame[options_.blank];
    const double in_label = entry.in_label + frame[entry.prefix.second];
    next.push_back({entry.prefix, in_blank, in_label, log_add(in_blank, in_label)});
    weakest = std::min(weakest, next.back().total);
  }

  // Or it grows by a label, into another prefix of the beam or into a new one. A new one that is
  // weaker than all of a full beam would not survive.
  for (const Entry& entry : beam_) {
    const std::int64_t number = number_of(entry.prefix);
    auto child = places.lower_bound({number, 0});
    for (std::int64_t label = 0; label < std::ssize(frame); ++label) {
      if (label == options_.blank) continue;
      const Prefix longer(number, label);
      const double score =
          (label == entry.prefix.second ? entry.in_blank : entry.total) + frame[label];
      if (child != places.end() && child->first == longer) {
        Entry& known = next[(child++)->second];
        known.in_label = log_add(known.in_label, score);
        known.total = log_add(known.in_blank, known.in_label);
      } else if (score > weakest) {
        next.push_back({longer, kNever, score, score});
      }
    }
  }

  std::erase_if(next, [](const Entry& entry) { return entry.total == kNever; });
  const auto last = next.begin() + std::min<std::int64_t>(options_.width, std::ssize(next));
  std::partial_sort(next.begin(), last, next.end(), [](const Entry& a, const Entry& b) {
    return a.total != b.total ? a.total > b.total : a.prefix < b.prefix;
  });
  beam_.assign(next.begin(), last);
  return !beam_.empty();
}

std::vector<Hypothesis> PrefixBeam::hypotheses() const {
  std::vector<Hypothesis> found;
  for (const Entry& entry : beam_) {
    Labels labels;
    for (Prefix at = entry.prefix; at.first != kNothing; at = tree_[at.first])
      labels.push_back(at.second);
    std::ranges::reverse(labels);
    found.push_back({std::move(labels), entry.total});
  }
  return found;
}

}  // namespace

Tensor ctc_loss(const Operand& logits, const Operand& targets, const Operand& logit_lengths,
                const Operand& target_lengths, const CtcOptions& options) {
  check_logits("ctc_loss", logits, options.blank);
  if (targets.rank() != 2 || !is_integer(targets.dtype()) ||
      differ(targets.dim(0), logits.dim(0))) {
    throw Error(
        fmt::format("ctc_loss: logits of {} need targets as integers of [{}, labels], got {}.",
                    logits.shape(), logits.dim(0), to_string(type_of(targets))),
        "The batch is the first axis of both, and the targets are padded to one length.");
  }
  const Tensor frames = checked_lengths("ctc_loss", logits, logit_lengths, "logit_lengths");
  const Tensor labels = checked_lengths("ctc_loss", targets, target_lengths, "target_lengths");
  const DType working = working_type(logits.dtype());
  Tensor losses = prim::ctc(log_softmax(astype(logits, working)),
                            checked_targets(targets, labels, logits.dim(2), options.blank), frames,
                            labels, options.blank);
  if (options.zero_infinity)
    losses = where(losses == std::numeric_limits<double>::infinity(), 0, losses);
  if (options.reduction == Reduction::sum) losses = sum(losses);
  if (options.reduction == Reduction::mean)
    losses = mean(losses / astype(maximum(labels, 1), working));
  return astype(losses, logits.dtype());
}

std::int64_t ctc_frames_needed(std::span<const std::int64_t> target) {
  std::int64_t frames = std::ssize(target);
  for (std::size_t i = 1; i < target.size(); ++i) frames += target[i] == target[i - 1] ? 1 : 0;
  return frames;
}

std::vector<Labels> ctc_greedy_decode(const Operand& logits, const Operand& lengths,
                                      GreedyOptions options) {
  constexpr std::string_view kName = "ctc_greedy_decode";
  const std::vector<std::int64_t> frames = lengths_to_decode(kName, logits, lengths, options.blank);
  const Labels best = read_now(kName, argmax(logits, -1)).to_vector<std::int64_t>();
  const std::vector<double> peaks = read_now(kName, max(logits, -1)).to_vector<double>();
  const std::int64_t time = logits.dim(1).value();
  std::vector<Labels> decoded(frames.size());
  for (std::int64_t i = 0; i < std::ssize(frames); ++i) {
    std::int64_t previous = options.blank;
    for (std::int64_t t = 0; t < frames[i]; ++t) {
      if (!std::isfinite(peaks[i * time + t])) reject_frame(kName, i, t);
      const std::int64_t label = best[i * time + t];
      if (label != previous && label != options.blank) decoded[i].push_back(label);
      previous = label;
    }
  }
  return decoded;
}

std::vector<std::vector<Hypothesis>> ctc_beam_decode(const Operand& logits, const Operand& lengths,
                                                     BeamOptions options) {
  constexpr std::string_view kName = "ctc_beam_decode";
  if (options.width < 1) fail("{}: expected a width of 1 or more, got {}.", kName, options.width);
  const std::vector<std::int64_t> frames = lengths_to_decode(kName, logits, lengths, options.blank);
  const std::vector<double> scores =
      read_now(kName, log_softmax(astype(logits, float64))).to_vector<double>();
  const std::int64_t time = logits.dim(1).value();
  const std::int64_t classes = logits.dim(2).value();
  std::vector<std::vector<Hypothesis>> decoded;
  for (std::int64_t i = 0; i < std::ssize(frames); ++i) {
    PrefixBeam beam(options);
    for (std::int64_t t = 0; t < frames[i]; ++t) {
      check_interrupt();
      if (!beam.read(std::span(scores).subspan((i * time + t) * classes, classes)))
        reject_frame(kName, i, t);
    }
    decoded.push_back(beam.hypotheses());
  }
  return decoded;
}

}  // namespace ingot::nn

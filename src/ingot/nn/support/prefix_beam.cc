#include "ingot/nn/support/prefix_beam.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace ingot::nn {
namespace {

constexpr double kNever = -std::numeric_limits<double>::infinity();
/// What the empty prefix has before it.
constexpr std::int64_t kNothing = -1;

double log_add(double a, double b) {
  const auto [low, high] = std::minmax(a, b);
  return low == kNever ? high : high + std::log1p(std::exp(low - high));
}

}  // namespace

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

}  // namespace ingot::nn

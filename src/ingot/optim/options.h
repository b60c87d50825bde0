#pragma once

// The settings of a step that are the same for every optimizer.

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "ingot/graph/tensor.h"

namespace ingot::optim {

inline constexpr double kNoLimit = std::numeric_limits<double>::infinity();

/// The factor on the learning rate, from the number of steps taken so far: a float64 scalar. It is
/// called once, to build part of the graph. optim/schedules.h has the usual ones.
using Schedule = std::function<Tensor(const Tensor& step)>;

/// Overrides settings for the parameters that match a pattern. Empty fields override nothing.
struct Group {
  /// A parameter's name or a scope's, with `*` for any text: "head", "*.bias".
  std::string pattern;
  /// A factor on the learning rate.
  std::optional<double> lr_scale;
  std::optional<double> weight_decay;
  std::optional<double> l1;
  std::optional<double> l2;
  std::optional<double> max_norm;
  std::optional<bool> lazy;
  /// If true, the parameters do not change, and do not count in the norm that is clipped.
  std::optional<bool> frozen;
};

/// In order: gradients are averaged, penalties added, values clipped, the norm clipped; then comes
/// the optimizer's rule, and last `max_norm`.
struct StepOptions {
  /// The limit on the norm of all gradients together.
  double clip_norm = kNoLimit;
  /// The limit on the size of each element of a gradient.
  double clip_value = kNoLimit;
  /// As if l1 * sum(abs(w)) + l2 * sum(w * w) were part of the loss.
  double l1 = 0;
  double l2 = 0;
  /// The limit on the length of w[i], in parameters of two or more axes: of one unit's incoming
  /// weights, or one word's vector.
  double max_norm = kNoLimit;
  /// Gradient accumulation: one call in this many changes the parameters, by the mean of their
  /// gradients.
  std::int64_t accumulate = 1;
  Schedule schedule;
  /// Where two disagree, the later wins. One that matches no parameter is an error.
  std::vector<Group> groups;
};

}  // namespace ingot::optim

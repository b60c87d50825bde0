#pragma once

// Learning rates that change. A schedule is a factor on the optimizer's rate, computed inside the
// step from the step count: there is nothing to call between steps, and nothing more to save.

#include <cstdint>
#include <optional>

#include "ingot/optim/optimizer.h"

namespace ingot::optim {
namespace schedule {

/// Multiplies by `gamma` after every `period` steps.
Schedule step(std::int64_t period, double gamma = 0.1, const Site& site = Site::here());
/// Multiplies by `gamma` after each step.
Schedule exponential(double gamma, const Site& site = Site::here());
/// Falls along half a cosine from 1 to `low` in `steps` steps, and stays there.
Schedule cosine(std::int64_t steps, double low = 0, const Site& site = Site::here());
/// 1 / steps, 2 / steps, ..., 1; after that `then` from its beginning, or 1.
Schedule warmup(std::int64_t steps, Schedule then = {}, const Site& site = Site::here());

struct OneCycleOptions {
  /// The share of the steps that it rises for.
  double rise = 0.3;
  /// The factors of the first step and of the last.
  double first = 0.04;
  double last = 4e-6;
};

/// Rises to 1 and falls again, along cosines (Smith and Topin, 2017). Momentum stays as it is.
Schedule one_cycle(std::int64_t steps, OneCycleOptions options = {},
                   const Site& site = Site::here());

struct CyclicOptions {
  double low = 0.1;
  /// The steps on the way down; by default as many as on the way up.
  std::optional<std::int64_t> fall;
  /// Factors on the height above `low`: after each cycle, and after each step.
  double cycle_gamma = 1;
  double step_gamma = 1;
};

/// Rises in a line from `low` to 1 in `rise` steps, falls back, and repeats (Smith, 2017).
Schedule cyclic(std::int64_t rise, CyclicOptions options = {}, const Site& site = Site::here());

}  // namespace schedule

struct PlateauOptions {
  double factor = 0.1;
  /// How many results in a row may fail to improve before the rate is lowered.
  std::int64_t patience = 10;
  /// An improvement must exceed this share of the best result.
  double threshold = 1e-4;
  /// How many results after a change of the rate do not count against `patience`.
  std::int64_t cooldown = 0;
  double min_lr = 0;
  /// Whether higher results are better.
  bool maximize = false;
};

/// Lowers an optimizer's rate when a measure stops improving. What it remembers is part of the
/// optimizer's `state()`, so it resumes with that.
class Plateau {
 public:
  explicit Plateau(const Optimizer& optimizer, PlateauOptions options = {},
                   const Site& site = Site::here());

  /// Takes the next result, such as an epoch's validation loss. True if it lowered the rate.
  bool observe(double result) const;

 private:
  PlateauOptions options_;
  nn::Weights state_;
};

}  // namespace ingot::optim

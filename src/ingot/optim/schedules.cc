#include "ingot/optim/schedules.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "ingot/base/format.h"
#include "ingot/graph/elementwise.h"
#include "ingot/ops/math.h"

namespace ingot::optim {
namespace {

/// Checks the arguments of one function, in its name and at its caller's line.
class Arguments {
 public:
  Arguments(std::string_view function, const Site& site) : function_(function), scope_(site) {}

  void at_least(std::string_view name, std::int64_t value, std::int64_t least) const {
    if (value < least) fail("{}: {} must be at least {}, got {}.", function_, name, least, value);
  }

  void share(std::string_view name, double value) const {
    if (value >= 0 && value <= 1) return;
    fail("{}: {} must be from 0 to 1, got {}.", function_, name, value);
  }

 private:
  std::string_view function_;
  SiteScope scope_;
};

/// Half a cosine from `from` to `to`, `taken` steps into `length`; after those, `to`.
Tensor ease(double from, double to, const Tensor& taken, double length) {
  const Tensor progress = length > 0 ? minimum(taken / length, 1) : astype(taken > 0, float64);
  return to + (from - to) * (1 + cos(std::numbers::pi * progress)) / 2;
}

}  // namespace

Schedule schedule::step(std::int64_t period, double gamma, const Site& site) {
  const Arguments check("step", site);
  check.at_least("period", period, 1);
  check.share("gamma", gamma);
  return [=](const Tensor& taken) { return pow(gamma, floor_divide(taken, period)); };
}

Schedule schedule::exponential(double gamma, const Site& site) {
  Arguments("exponential", site).share("gamma", gamma);
  return [=](const Tensor& taken) { return pow(gamma, taken); };
}

Schedule schedule::cosine(std::int64_t steps, double low, const Site& site) {
  const Arguments check("cosine", site);
  check.at_least("steps", steps, 1);
  check.share("low", low);
  return [=](const Tensor& taken) { return ease(1, low, taken, static_cast<double>(steps)); };
}

Schedule schedule::warmup(std::int64_t steps, Schedule then, const Site& site) {
  Arguments("warmup", site).at_least("steps", steps, 0);
  return [steps, then = std::move(then)](const Tensor& taken) {
    const Tensor rising = minimum((taken + 1) / std::max<std::int64_t>(steps, 1), 1);
    return then ? where(taken < steps, rising, then(maximum(taken - steps, 0))) : rising;
  };
}

Schedule schedule::one_cycle(std::int64_t steps, OneCycleOptions options, const Site& site) {
  const Arguments check("one_cycle", site);
  check.at_least("steps", steps, 1);
  check.share("rise", options.rise);
  check.share("first", options.first);
  check.share("last", options.last);
  const auto total = static_cast<double>(steps);
  const double peak = std::max(options.rise * total - 1, 0.0);
  return [=](const Tensor& taken) {
    return where(taken < peak, ease(options.first, 1, taken, peak),
                 ease(1, options.last, taken - peak, total - 1 - peak));
  };
}

Schedule schedule::cyclic(std::int64_t rise, CyclicOptions options, const Site& site) {
  const std::int64_t fall = options.fall.value_or(rise);
  const Arguments check("cyclic", site);
  check.at_least("rise", rise, 1);
  check.at_least("fall", fall, 1);
  check.share("low", options.low);
  check.share("cycle_gamma", options.cycle_gamma);
  check.share("step_gamma", options.step_gamma);
  return [=](const Tensor& taken) {
    const std::int64_t period = rise + fall;
    const Tensor phase = remainder(taken, period);
    const Tensor height = minimum(phase / rise, (period - phase) / fall) *
                          pow(options.cycle_gamma, floor_divide(taken, period)) *
                          pow(options.step_gamma, taken);
    return options.low + (1 - options.low) * height;
  };
}

Plateau::Plateau(const Optimizer& optimizer, PlateauOptions options, const Site& site)
    : options_(options), state_(optimizer.state()) {
  const Arguments check("Plateau", site);
  check.share("factor", options.factor);
  check.at_least("patience", options.patience, 0);
  check.share("threshold", options.threshold);
  check.at_least("cooldown", options.cooldown, 0);
  if (!(options.min_lr >= 0)) fail("Plateau: min_lr must be at least 0, got {}.", options.min_lr);
  const nn::Scope memory = state_.training() / "plateau";
  memory.state("best", {}, nn::init::constant(HUGE_VAL), float64);
  memory.state("waited", {}, nn::init::constant(0), int64);
}

// A cooldown is a wait that starts below zero.
bool Plateau::observe(double result) const {
  const Variable best = state_["plateau.best"];
  const Variable waited = state_["plateau.waited"];
  const Variable lr = state_["lr"];
  const double cost = options_.maximize ? -result : result;
  const auto lowest = best.item<double>();
  std::int64_t wait = waited.item<std::int64_t>() + 1;
  if (cost < lowest - (std::isinf(lowest) ? 0 : options_.threshold * std::abs(lowest))) {
    best.assign(cost);
    wait = std::min<std::int64_t>(wait, 0);
  }
  const bool stalled = wait > options_.patience;
  waited.assign(stalled ? -options_.cooldown : wait);

  const auto rate = lr.item<double>();
  const double lower = std::max(rate * options_.factor, options_.min_lr);
  if (!stalled || lower >= rate) return false;
  lr.assign(lower);
  return true;
}

}  // namespace ingot::optim

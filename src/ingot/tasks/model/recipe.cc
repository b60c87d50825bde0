#include "ingot/tasks/model/recipe.h"

#include <algorithm>
#include <cmath>

#include "ingot/base/format.h"
#include "ingot/graph/elementwise.h"
#include "ingot/optim/adam.h"
#include "ingot/optim/adaptive.h"
#include "ingot/optim/schedules.h"
#include "ingot/optim/sgd.h"
#include "ingot/tasks/config/section.h"
#include "ingot/tasks/network/network.h"

namespace ingot::tasks {
namespace {

constexpr std::int64_t kLongestRun = 1'000'000'000'000;
constexpr double kBelowOne = 0.99999;

using OptimizerPtr = std::shared_ptr<optim::Optimizer>;

/// All are lazy, so that a step costs the same however large the vocabulary is.
template <class Optimizer, class Options>
OptimizerPtr lazy_optimizer(const Recipe& recipe, Options options) {
  options.lr = recipe.lr;
  options.weight_decay = recipe.weight_decay;
  options.lazy = true;
  return std::make_shared<Optimizer>(options);
}

struct OptimizerKind {
  std::string_view name;
  std::string_view title;
  OptimizerPtr (*make)(const Recipe& recipe);
  bool has_momentum = false;
  bool has_beta2 = false;
};

constexpr OptimizerKind kOptimizers[] = {
    {"adam", "Adam",
     [](const Recipe& r) {
       return lazy_optimizer<optim::Adam>(
           r, optim::AdamOptions{.beta1 = r.momentum, .beta2 = r.beta2});
     },
     true, true},
    {"adamw", "AdamW",
     [](const Recipe& r) {
       return lazy_optimizer<optim::AdamW>(
           r, optim::AdamWOptions{.beta1 = r.momentum, .beta2 = r.beta2});
     },
     true, true},
    {"sgd", "SGD",
     [](const Recipe& r) {
       return lazy_optimizer<optim::SGD>(r, optim::SGDOptions{.momentum = r.momentum});
     },
     true},
    {"rmsprop", "RMSProp",
     [](const Recipe& r) { return lazy_optimizer<optim::RMSProp>(r, optim::RMSPropOptions()); }},
    {"adagrad", "Adagrad",
     [](const Recipe& r) { return lazy_optimizer<optim::Adagrad>(r, optim::AdagradOptions()); }},
    {"adadelta", "Adadelta",
     [](const Recipe& r) { return lazy_optimizer<optim::Adadelta>(r, optim::AdadeltaOptions()); }},
};

struct ScheduleKind {
  std::string_view name;
  std::string_view title;
  /// Ends at the factor `low` after `steps` steps.
  optim::Schedule (*make)(std::int64_t steps, double low);
};

constexpr ScheduleKind kSchedules[] = {
    {"cosine", "from {} down a cosine",
     [](std::int64_t steps, double low) { return optim::schedule::cosine(steps, low); }},
    {"linear", "from {} down a line",
     [](std::int64_t steps, double low) -> optim::Schedule {
       return [=](const Tensor& step) { return 1 - (1 - low) * minimum(step / steps, 1); };
     }},
    {"one_cycle", "up to {} and down again",
     [](std::int64_t steps, double low) {
       return optim::schedule::one_cycle(steps, {.last = low});
     }},
    {"constant", "at {}", [](std::int64_t, double) { return optim::Schedule(); }},
};

const auto& kind_named(const auto& kinds, std::string_view name) {
  for (const auto& kind : kinds) {
    if (kind.name == name) return kind;
  }
  fail("A recipe has no optimizer or schedule '{}'.", name);
}

Strings kind_names(const auto& kinds) {
  Strings names;
  for (const auto& kind : kinds) names.emplace_back(kind.name);
  return names;
}

}  // namespace

Recipe Recipe::read(Section& training, Section& augment) {
  Recipe r;
  const auto take = [](auto& setting, const auto& given) {
    // NOLINTNEXTLINE(bugprone-optional-value-conversion): only some settings are optional
    if (given) setting = *given;
  };
  take(r.optimizer, training.choice("optimizer", kind_names(kOptimizers)));
  const OptimizerKind& kind = kind_named(kOptimizers, r.optimizer);
  take(r.lr, training.number("lr", 1e-30, 1e30));
  if (kind.has_momentum) take(r.momentum, training.number("momentum", 0, kBelowOne));
  if (kind.has_beta2) take(r.beta2, training.number("beta2", 0, kBelowOne));
  take(r.weight_decay, training.number("weight_decay", 0, 1e6));
  take(r.embedding_rate, training.number("embedding_rate", 0, 1e6));
  take(r.pretrained_rate, training.number("pretrained_rate", 0, 1e6));
  r.freeze = training.texts("freeze");
  take(r.clip_norm, training.number("clip_norm", 1e-30, 1e30));
  take(r.schedule, training.choice("schedule", kind_names(kSchedules)));
  take(r.warmup, training.number("warmup", 0, 1));
  take(r.final_rate, training.number("final_rate", 0, 1));
  take(r.epochs, training.count("epochs", 1, kLongestRun));
  take(r.steps, training.count("steps", 1, kLongestRun));
  take(r.batch, training.count("batch"));
  take(r.bucket, training.count("bucket"));
  take(r.patience, training.count("patience"));
  take(r.average, training.number("average", 0, kBelowOne));
  take(r.loss.smoothing, training.number("smoothing", 0, 1));
  take(r.loss.balance, training.flag("balance"));
  training.finish(fmt::format("[training] with {}", kind.title));

  take(r.augment.crop, augment.number("crop", 0, 1));
  take(r.augment.flip, augment.flag("flip"));
  take(r.augment.colour, augment.number("colour", 0, 1));
  take(r.augment.cutout, augment.number("cutout", 0, 1));
  augment.finish("[augment]");
  return r;
}

std::shared_ptr<optim::Optimizer> Recipe::make_optimizer() const {
  return kind_named(kOptimizers, optimizer).make(*this);
}

optim::StepOptions Recipe::step_options(const nn::Scope& scope, std::int64_t run_steps) const {
  optim::StepOptions options{.clip_norm = clip_norm.value_or(optim::kNoLimit)};
  const std::int64_t rising = std::llround(warmup * static_cast<double>(run_steps));
  options.schedule = kind_named(kSchedules, schedule)
                         .make(std::max<std::int64_t>(run_steps - rising, 1), final_rate);
  if (rising > 0) options.schedule = optim::schedule::warmup(rising, options.schedule);

  const std::vector<nn::Weights::Entry> parameters = scope.parameters();
  for (const auto& [name, weight] : parameters) {
    if (weight_decay > 0 && weight.rank() < 2)
      options.groups.push_back({.pattern = exact_pattern(name), .weight_decay = 0});
  }
  for (const std::string& name : frozen)
    options.groups.push_back({.pattern = exact_pattern(name), .frozen = true});
  const auto scale_rate = [&](std::string_view part, double factor) {
    if (std::ranges::any_of(parameters, [&](auto& entry) { return entry.first.starts_with(part); }))
      options.groups.push_back({.pattern = std::string(part) + '*', .lr_scale = factor});
  };
  scale_rate(kInputScope, embedding_rate);
  scale_rate(kPretrainedScope, pretrained_rate);
  return options;
}

std::string Recipe::summary() const {
  return fmt::format("{} {}{}", kind_named(kOptimizers, optimizer).title,
                     fmt::format(fmt::runtime(kind_named(kSchedules, schedule).title), lr),
                     warmup > 0 ? " after a warm-up" : "");
}

std::string exact_pattern(std::string_view name) {
  std::string pattern;
  for (const char c : name) {
    if (c == '*' || c == '?' || c == '[' || c == '\\') pattern += '\\';
    pattern += c;
  }
  return pattern;
}

}  // namespace ingot::tasks

#include "ingot/train/fit.h"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "ingot/base/format.h"
#include "ingot/base/memory.h"
#include "ingot/base/philox.h"
#include "ingot/distributed/messages.h"
#include "ingot/distributed/strategy.h"
#include "ingot/optim/settings.h"
#include "ingot/train/average.h"
#include "ingot/train/checkpoint.h"
#include "ingot/train/digest.h"
#include "ingot/train/metric_names.h"
#include "ingot/train/prefetch.h"

namespace ingot {
namespace {

using distributed::Vote;

constexpr double kLeastSecondsBetweenSaves = 2;
constexpr double kMostShareForSaves = 0.02;

double seconds_now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

BatchBounds checked_bounds(std::string_view function, std::int64_t examples, std::int64_t batch) {
  if (examples < 1) fail("{}: there are no examples.", function);
  if (batch < 1) fail("{}: a batch needs at least one example, got {}.", function, batch);
  return {examples, std::min(batch, examples)};
}

/// An option that would have no effect is a mistake.
void check_partners(const FitOptions& options) {
  const auto needs = [](bool given, std::string_view option, bool met, std::string_view partner) {
    if (given && !met) fail("fit: {} needs {}.", option, partner);
  };
  const auto& [measure, monitor, maximize, patience, keep_best] = options.validation;
  const auto& [path, every, also] = options.checkpoint;
  constexpr std::string_view kValidation = "a validation to go by";
  const bool validates = measure != nullptr;
  needs(options.average != 0, "an average", options.weights.has_value(), "the `weights`");
  needs(keep_best == true, "keep_best", options.weights.has_value(), "the `weights`");
  needs(keep_best == true, "keep_best", validates, kValidation);
  needs(patience.has_value(), "patience", validates, kValidation);
  needs(monitor != ValidationOptions().monitor, "monitor", validates, kValidation);
  needs(maximize == true, "maximize", validates, kValidation);
  needs(every.has_value(), "a number of steps between saves", !path.empty(), "a checkpoint");
  needs(!also.empty(), "more state to save", !path.empty(), "a checkpoint");
}

bool maximizes(const ValidationOptions& validation) {
  if (validation.maximize) return *validation.maximize;
  if (const std::optional<bool> usual = metrics::is_maximized(validation.monitor)) return *usual;
  throw Error(fmt::format("fit: is a higher or a lower '{}' better?", validation.monitor),
              "Set `maximize` to true or false.");
}

bool uses_any(const TrainingStep& step, const nn::Weights& weights) {
  return std::ranges::any_of(step.variables(), [&](const Variable& x) {
    return weights.contains(x.name()) && weights[x.name()].is(x);
  });
}

void check_options(const TrainingStep& step, const DataSource& source, const FitOptions& options) {
  const auto& [path, every, also] = options.checkpoint;
  const std::optional<std::int64_t>& patience = options.validation.patience;
  if (!source.epoch) fail("fit: the data source has no function for its epochs.");
  if (options.steps.value_or(options.epochs) < 0)
    fail("fit: the number of steps or epochs is negative.");
  check_partners(options);
  if (patience.value_or(1) < 1) fail("fit: expected a patience of at least 1, got {}.", *patience);
  if (every.value_or(1) < 1) fail("fit: expected at least 1 step between saves, got {}.", *every);
  if (options.weights && !uses_any(step, *options.weights)) {
    throw Error("fit: the step uses none of the `weights`.",
                "Give those that the model was built on, and not a copy.");
  }
}

template <class Callback>
bool goes_on(const Callback& callback, const FitState& state) {
  return !callback || callback(state);
}

/// One run. Its position is `state_.step` and the length of the history, and nothing else.
class Trainer {
 public:
  Trainer(const TrainingStep& step, const DataSource& source, const FitOptions& options)
      : step_(step),
        source_(source),
        options_(options),
        maximizes_(maximizes(options.validation)),
        bounds_(checked_bounds("fit", source.size, options.batch)),
        per_epoch_(bounds_.count()),
        strategy_(distributed::make_strategy(step.function(), bounds_.batch, options.exchange)) {
    state_.steps = options.steps ? *options.steps : (Dim(options.epochs) * per_epoch_).value();
    state_.epochs = ceil_div(state_.steps, per_epoch_);
    if (options.epochs != FitOptions().epochs && options.epochs != state_.epochs) {
      fail("fit: {} steps make {} epochs, and not {}. Give `steps` or `epochs`.", state_.steps,
           state_.epochs, options.epochs);
    }
    if (!options.checkpoint.path.empty()) data_checksum_ = crc_of(source, batches_of(1));
    strategy_->start(description());
    if (options.average != 0) average_.emplace(*options.weights, options.average, step.device());
    if (options.weights && options.validation.measure && options.validation.keep_best != false)
      best_ = options.weights->clone();
    if (!options.checkpoint.path.empty()) open_checkpoint();
    note_if_finished();
    started_ = seconds_now() - state_.seconds;
  }

  FitState run() {
    bool going = all_go_on(options_.at_start);
    if (!state_.finished) {
      while (going && !state_.finished) going = take_steps() && end_epoch();
      // A stop is saved in any case: an interrupt may have cut one process's callback short.
      if (!going) save();
      strategy_->check_consistency(state_.step, /*always=*/true);
      if (going) save();
    }
    if (best_ && state_.best_epoch > 0) {
      options_.weights->copy_from(*best_);
    } else if (average_) {
      options_.weights->copy_from(average_->weights());
    }
    return state_;
  }

 private:
  BatchOptions batches_of(std::int64_t epoch) const {
    return {bounds_.batch, options_.bucket, derive_key(options_.seed, epoch)};
  }

  Checkpoint::Settings settings() const {
    const ValidationOptions& validation = options_.validation;
    return {{"examples", std::to_string(source_.size)},
            {"batch", std::to_string(bounds_.batch)},
            {"steps", std::to_string(state_.steps)},
            {"seed", std::to_string(options_.seed)},
            {"bucket", std::to_string(options_.bucket)},
            {"average", fmt::format("{}", options_.average)},
            {"monitor", validation.measure ? validation.monitor : "none"},
            {"maximize", fmt::format("{}", maximizes_)},
            {"patience", validation.patience ? std::to_string(*validation.patience) : "none"}};
  }

  distributed::RunDescription description() const {
    const bool saves = !options_.checkpoint.path.empty();
    distributed::RunDescription run{
        settings(), source_.size,
        [=, this] { return saves ? data_checksum_ : crc_of(source_, batches_of(1)); },
        step_.variables()};
    run.settings["checkpoint"] = saves ? "on" : "off";
    run.settings.erase("examples");  // the data's check has the better advice
    for (const auto& [name, weight] : options_.weights.value_or(nn::Weights()))
      run.variables.push_back(weight);
    return run;
  }

  bool all_go_on(const std::function<bool(const FitState&)>& callback) const {
    const Vote own = goes_on(callback, state_) ? Vote::go_on : Vote::stop;
    return strategy_->decide(own, state_.step) == Vote::go_on;
  }

  /// Every process gets the state that `make` gives in one of them.
  FitState made_once(const std::function<FitState()>& make) const {
    return state_from_bytes(strategy_->once([&] { return state_to_bytes(make()); }));
  }

  void open_checkpoint() {
    checkpoint_.emplace(options_.checkpoint.path, settings(), data_checksum_);
    checkpoint_->add_optimizers(
        optim::settings_in(step_.function().options().updates, state_.steps));
    if (options_.weights) checkpoint_->add("weights", *options_.weights);
    if (best_) checkpoint_->add("best", *best_);
    if (average_) checkpoint_->add("average", average_->weights());
    for (const Variable& variable : step_.variables()) checkpoint_->add("state", variable);
    for (const nn::Weights& more : options_.checkpoint.also) checkpoint_->add("state", more);

    const auto look = [&] {
      return std::filesystem::exists(options_.checkpoint.path) ? "yes" : "";
    };
    if (strategy_->once(look).empty()) {
      write_checkpoint();  // a disk that is too small should show now
    } else {
      NamedTensors exchange;
      FitState saved = made_once([&] { return checkpoint_->load(state_, exchange); });
      saved.epochs = state_.epochs;
      saved.steps = state_.steps;
      state_ = std::move(saved);
      strategy_->restore(checkpoint_->variables(), exchange);
    }
    next_save_ = seconds_now() + kLeastSecondsBetweenSaves;
  }

  void write_checkpoint() const {
    const NamedTensors exchange = strategy_->state_to_save();
    strategy_->once([&] {
      checkpoint_->save(state_, exchange);
      return "";
    });
  }

  /// Takes the steps that are left of this epoch. Returns false if a callback stopped the run.
  bool take_steps() {
    const std::int64_t ended = std::ssize(state_.history);
    const std::int64_t begin = state_.step - ended * per_epoch_;
    const std::int64_t end = std::min(per_epoch_, state_.steps - ended * per_epoch_);
    if (begin < 0 || begin > end)
      throw InputError(
          fmt::format("{}: its step and its history disagree.", options_.checkpoint.path.string()));
    state_.epoch = ended + 1;
    const DataSource::Epoch epoch = source_.epoch(batches_of(state_.epoch));
    const auto make = [&](std::int64_t i) {
      const auto [first, count] = strategy_->part_of(bounds_.start(i + 1) - bounds_.start(i));
      return epoch(bounds_.start(i) + first, count);
    };
    Prefetcher batches(make, begin, end, source_.ahead);

    // Each batch is fetched before a vote, so that no process enters a step which another cannot.
    Tensors batch = begin < end ? batches.next() : Tensors();
    strategy_->decide(Vote::go_on, state_.step);
    bool going = true;
    for (std::int64_t i = begin, settled = begin; i < end; ++i) {
      const std::int64_t count = bounds_.start(i + 1) - bounds_.start(i);
      std::optional<double> loss;
      step_.watch(batch, state_.step + 1,
                  [&] { loss = strategy_->step(batch, count, i + 1 == end); });
      state_.examples += count;
      ++state_.step;
      if (loss) take_in(*loss, settled, i + 1);
      if (!loss && state_.step == 1) state_.loss = strategy_->pending_loss();
      going = goes_on(options_.after_step, state_) && going;
      if (i + 1 < end && (going || !loss)) batch = batches.next();
      if (!loss) continue;

      const Vote unless_stopped = save_is_due(i + 1 - settled) ? Vote::save : Vote::go_on;
      const Vote vote = strategy_->decide(going ? unless_stopped : Vote::stop, state_.step);
      if (vote == Vote::stop) return false;
      if (vote == Vote::save) {
        strategy_->check_consistency(state_.step, /*always=*/true);
        save();
      }
      settled = i + 1;
    }
    return true;
  }

  /// Accounts for the epoch's steps from `begin` up to `end`, which had this mean loss.
  void take_in(double loss, std::int64_t begin, std::int64_t end) {
    const double share = static_cast<double>(bounds_.start(end) - bounds_.start(begin)) /
                         static_cast<double>(bounds_.start(end));
    state_.loss = (1 - share) * state_.loss + share * loss;
    for (std::int64_t i = begin + 1; average_ && i <= end; ++i)
      average_->update(state_.step - (end - i));
  }

  bool end_epoch() {
    strategy_->check_consistency(state_.step, /*always=*/false);
    state_.history.push_back({state_.epoch, state_.step, state_.loss});
    if (options_.validation.measure && average_) {
      // The validation was compiled for the weights themselves.
      const nn::Weights trained = options_.weights->clone();
      options_.weights->copy_from(average_->weights());
      validate();
      options_.weights->copy_from(trained);
    } else if (options_.validation.measure) {
      validate();
    }
    note_if_finished();
    state_.seconds = seconds_now() - started_;
    return all_go_on(options_.after_epoch);
  }

  void validate() {
    // One process's measures count for all, or rounding could make them choose different epochs.
    const FitState own{.history = {{.validation = options_.validation.measure()}}};
    state_.history.back().validation = made_once([&] { return own; }).history[0].validation;
    const double now = badness(state_.epoch);
    if (!std::isfinite(now) || (state_.best_epoch > 0 && now > badness(state_.best_epoch))) return;
    state_.best_epoch = state_.epoch;
    if (best_) best_->copy_from(*options_.weights);
  }

  double badness(std::int64_t epoch) const {
    const std::vector<Measure>& measures = state_.history[epoch - 1].validation;
    const auto found = std::ranges::find(measures, options_.validation.monitor, &Measure::name);
    if (found == measures.end()) {
      fail("fit: expected the validation to measure '{}', got: {}.", options_.validation.monitor,
           join(measures, ", ", [](const Measure& measure) { return measure.name; }));
    }
    return maximizes_ ? -found->value : found->value;
  }

  void note_if_finished() {
    const std::int64_t ended = std::ssize(state_.history);
    const std::optional<std::int64_t>& patience = options_.validation.patience;
    state_.finished =
        ended == state_.epochs || (patience && ended - state_.best_epoch >= *patience);
  }

  /// After `steps` steps in which there was no chance to save.
  bool save_is_due(std::int64_t steps) const {
    const std::optional<std::int64_t>& every = options_.checkpoint.every;
    if (!checkpoint_) return false;
    return every ? state_.step % *every < steps : seconds_now() >= next_save_;
  }

  /// A good checkpoint is never replaced by one that holds NaN.
  void save() {
    const double begun = seconds_now();
    state_.seconds = begun - started_;
    if (state_.step > 0) step_.check_variables(state_.step);
    if (checkpoint_) write_checkpoint();
    next_save_ =
        begun + std::max(kLeastSecondsBetweenSaves, (seconds_now() - begun) / kMostShareForSaves);
  }

  const TrainingStep& step_;
  const DataSource& source_;
  const FitOptions& options_;
  bool maximizes_;
  BatchBounds bounds_;
  std::int64_t per_epoch_;
  std::unique_ptr<distributed::Strategy> strategy_;

  FitState state_;
  std::optional<WeightAverage> average_;
  std::optional<nn::Weights> best_;
  std::optional<Checkpoint> checkpoint_;
  std::optional<std::uint32_t> data_checksum_;
  double started_ = 0;
  double next_save_ = 0;
};

}  // namespace

std::int64_t steps_per_epoch(std::int64_t examples, std::int64_t batch, const Site& site) {
  const SiteScope scope(site);
  return checked_bounds("steps_per_epoch", examples, batch).count();
}

FitState fit(const TrainingStep& step, const DataSource& source, const FitOptions& options,
             const Site& site) {
  const SiteScope scope(site);
  FitState end;
  distributed::propagate_errors([&] {
    check_options(step, source, options);
    end = Trainer(step, source, options).run();
  });
  return end;
}

FitState fit(const TrainingStep& step, const Dataset& examples, const FitOptions& options,
             const Site& site) {
  return fit(step, shuffled_source(examples), options, site);
}

}  // namespace ingot

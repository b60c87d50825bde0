#include "ingot/train/fit.h"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "ingot/base/format.h"
#include "ingot/base/log.h"
#include "ingot/base/memory.h"
#include "ingot/base/philox.h"
#include "ingot/distributed/consistency_check.h"
#include "ingot/distributed/group.h"
#include "ingot/distributed/messages.h"
#include "ingot/distributed/strategy.h"
#include "ingot/train/average.h"
#include "ingot/train/checkpoint.h"
#include "ingot/train/digest.h"
#include "ingot/train/metric_names.h"
#include "ingot/train/prefetch.h"
#include "ingot/train/state_record.h"

namespace ingot {
namespace {

constexpr double kLeastSecondsBetweenSaves = 2;
constexpr double kMostShareForSaves = 0.02;
/// Comparing the ranks' variables takes about as long as a step, and an epoch may be just one.
constexpr std::int64_t kLeastStepsBetweenComparisons = 100;

double seconds_now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// The batch size, no larger than the data.
std::int64_t checked_batch(std::string_view function, std::int64_t examples, std::int64_t batch) {
  if (examples < 1) fail("{}: there are no examples.", function);
  if (batch < 1) fail("{}: a batch needs at least one example, got {}.", function, batch);
  return std::min(batch, examples);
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

/// Rank 0's, so that a difference in rounding cannot make ranks choose different epochs.
std::vector<Measure> first_ranks(std::vector<Measure> measures) {
  if (distributed::size() == 1) return measures;
  const FitState carrier{.history = {{.validation = std::move(measures)}}};
  return state_of_first_rank(carrier).history[0].validation;
}

/// What a rank wants to happen next. The highest vote wins.
enum Vote : std::uint8_t { kGoOn, kSave, kStop };

/// A rank that did not ask to stop would not know why it does.
void name_who_stops(bool this_one, std::int64_t step) {
  const std::vector<std::string> wishes = distributed::all_gather_bytes(this_one ? "stop" : "");
  if (distributed::rank() > 0 || std::ranges::count(wishes, "stop") == std::ssize(wishes)) return;
  log_message(LogLevel::info,
              fmt::format("Rank {} stops the run after step {}.",
                          std::ranges::find(wishes, "stop") - wishes.begin(), step));
}

Vote decide(Vote mine, std::int64_t step) {
  const auto vote = static_cast<Vote>(distributed::all_reduce_max(mine));
  if (vote == kStop) name_who_stops(mine == kStop, step);
  return vote;
}

template <class Callback>
bool all_go_on(const Callback& callback, const FitState& state) {
  return decide(goes_on(callback, state) ? kGoOn : kStop, state.step) == kGoOn;
}

/// One run. Its position is `state_.step` and the length of the history, and nothing else.
class Trainer {
 public:
  Trainer(const TrainingStep& step, const DataSource& source, const FitOptions& options)
      : step_(step),
        source_(source),
        options_(options),
        maximizes_(maximizes(options.validation)),
        batch_(checked_batch("fit", source.size, options.batch)),
        per_epoch_(steps_per_epoch(source.size, batch_)),
        stepper_(step, batch_, options.exchange) {
    state_.steps = options.steps ? *options.steps : (Dim(options.epochs) * per_epoch_).value();
    state_.epochs = ceil_div(state_.steps, per_epoch_);
    if (options.epochs != FitOptions().epochs && options.epochs != state_.epochs) {
      fail("fit: {} steps make {} epochs, and not {}. Give `steps` or `epochs`.", state_.steps,
           state_.epochs, options.epochs);
    }
    if (distributed::size() > 1 || !options.checkpoint.path.empty())
      data_checksum_ = crc_of(source, batches_of(1));
    if (distributed::size() > 1) start_alike();
    if (options.average != 0) average_.emplace(*options.weights, options.average, step.device());
    if (options.weights && options.validation.measure && options.validation.keep_best != false)
      best_ = options.weights->clone();
    if (!options.checkpoint.path.empty()) open_checkpoint();
    note_if_finished();
    started_ = seconds_now() - state_.seconds;
  }

  FitState run() {
    bool going = all_go_on(options_.at_start, state_);
    if (!state_.finished) {
      while (going && !state_.finished) going = take_steps() && end_epoch();
      // A stop is saved in any case: an interrupt may have cut one rank's callback short.
      if (!going) save();
      compare_ranks();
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
    return {batch_, options_.bucket, derive_key(options_.seed, epoch)};
  }

  Checkpoint::Settings settings() const {
    const ValidationOptions& validation = options_.validation;
    return {{"examples", std::to_string(source_.size)},
            {"batch", std::to_string(batch_)},
            {"steps", std::to_string(state_.steps)},
            {"seed", std::to_string(options_.seed)},
            {"bucket", std::to_string(options_.bucket)},
            {"average", fmt::format("{}", options_.average)},
            {"monitor", validation.measure ? validation.monitor : "none"},
            {"maximize", fmt::format("{}", maximizes_)},
            {"patience", validation.patience ? std::to_string(*validation.patience) : "none"}};
  }

  void start_alike() {
    Checkpoint::Settings all = settings();
    all["one_bit"] = fmt::format("{}", options_.exchange.one_bit);
    all["block_momentum"] = std::to_string(options_.exchange.block_momentum.value_or(0));
    all["checkpoint"] = options_.checkpoint.path.empty() ? "off" : "on";
    all.erase("examples");  // the data's check has the better advice
    for (const auto& [name, value] : all)
      distributed::check_consistent("the setting " + name, value);
    check_same_data(source_.size, data_checksum_);
    shared_ = step_.variables();
    std::set<std::uint64_t> ids;
    for (const Variable& variable : shared_) ids.insert(variable.id());
    for (const auto& [name, weight] : options_.weights.value_or(nn::Weights())) {
      if (!ids.contains(weight.id())) shared_.push_back(weight);
    }
    distributed::broadcast_variables(shared_);
  }

  void compare_ranks() {
    check_same_values(shared_, state_.step);
    compared_at_ = state_.step;
  }

  void open_checkpoint() {
    checkpoint_.emplace(options_.checkpoint.path, settings(), data_checksum_);
    checkpoint_->add_optimizers(step_.optimizer_settings(state_.steps));
    if (options_.weights) checkpoint_->add("weights", *options_.weights);
    if (best_) checkpoint_->add("best", *best_);
    if (average_) checkpoint_->add("average", average_->weights());
    for (const Variable& variable : step_.variables()) checkpoint_->add("state", variable);
    for (const nn::Weights& more : options_.checkpoint.also) checkpoint_->add("state", more);
    checkpoint_->add_exchange(stepper_.momenta(), stepper_.residuals());

    if (checkpoint_->exists()) {
      state_ = checkpoint_->load(state_);
    } else {
      checkpoint_->save(state_);  // a disk that is too small should show now
    }
    next_save_ = seconds_now() + kLeastSecondsBetweenSaves;
  }

  /// Where batch `index` of an epoch starts.
  std::int64_t position(std::int64_t index) const {
    return index < per_epoch_ ? index * batch_ : source_.size;
  }

  /// Those that are left of this epoch. False if a callback stopped the run.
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
      const auto [first, count] = stepper_.part_of(position(i + 1) - position(i));
      return epoch(position(i) + first, count);
    };
    Prefetcher batches(make, begin, end, source_.ahead);

    // A batch is fetched before the ranks meet, so that none enters a step which another cannot.
    Tensors batch = begin < end ? batches.next() : Tensors();
    distributed::barrier();
    bool going = true;
    for (std::int64_t i = begin, settled = begin; i < end; ++i) {
      const std::int64_t count = position(i + 1) - position(i);
      const std::optional<double> loss = stepper_.take(batch, count, state_.step + 1, i + 1 == end);
      state_.examples += count;
      ++state_.step;
      if (loss) take_in(*loss, settled, i + 1);
      if (!loss && state_.step == 1) state_.loss = stepper_.loss_in_block();
      going = goes_on(options_.after_step, state_) && going;
      if (i + 1 < end && (going || !loss)) batch = batches.next();
      if (!loss) continue;

      const Vote vote = decide(!going                         ? kStop
                               : save_is_due(i + 1 - settled) ? kSave
                                                              : kGoOn,
                               state_.step);
      if (vote == kStop) return false;
      if (vote == kSave) {
        compare_ranks();
        save();
      }
      settled = i + 1;
    }
    return true;
  }

  /// Accounts for the epoch's steps from `begin` up to `end`, which had this mean loss.
  void take_in(double loss, std::int64_t begin, std::int64_t end) {
    const double share =
        static_cast<double>(position(end) - position(begin)) / static_cast<double>(position(end));
    state_.loss = (1 - share) * state_.loss + share * loss;
    for (std::int64_t i = begin + 1; average_ && i <= end; ++i)
      average_->update(state_.step - (end - i));
  }

  bool end_epoch() {
    if (state_.step - compared_at_ >= kLeastStepsBetweenComparisons) compare_ranks();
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
    return all_go_on(options_.after_epoch, state_);
  }

  void validate() {
    state_.history.back().validation = first_ranks(options_.validation.measure());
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
    if (!checkpoint_ || distributed::rank() > 0) return false;
    return every ? state_.step % *every < steps : seconds_now() >= next_save_;
  }

  /// A good checkpoint is never replaced by one that holds NaN.
  void save() {
    const double begun = seconds_now();
    state_.seconds = begun - started_;
    if (state_.step > 0) step_.check_variables(state_.step);
    if (checkpoint_) checkpoint_->save(state_);
    next_save_ =
        begun + std::max(kLeastSecondsBetweenSaves, (seconds_now() - begun) / kMostShareForSaves);
  }

  const TrainingStep& step_;
  const DataSource& source_;
  const FitOptions& options_;
  bool maximizes_;
  std::int64_t batch_;
  std::int64_t per_epoch_;
  Stepper stepper_;

  FitState state_;
  std::optional<WeightAverage> average_;
  std::optional<nn::Weights> best_;
  std::optional<Checkpoint> checkpoint_;
  std::optional<std::uint32_t> data_checksum_;
  /// What all ranks hold alike.
  std::vector<Variable> shared_;
  std::int64_t compared_at_ = 0;
  double started_ = 0;
  double next_save_ = 0;
};

}  // namespace

std::int64_t steps_per_epoch(std::int64_t examples, std::int64_t batch, const Site& site) {
  const SiteScope scope(site);
  batch = checked_batch("steps_per_epoch", examples, batch);
  return examples / batch + (examples % batch > 1 ? 1 : 0);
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

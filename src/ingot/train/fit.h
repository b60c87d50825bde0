#pragma once

// The training loop, for programs and for the shell alike.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "ingot/distributed/options.h"
#include "ingot/nn/weights.h"
#include "ingot/train/history.h"
#include "ingot/train/source.h"
#include "ingot/train/training_step.h"

namespace ingot {

struct ValidationOptions {
  /// Called after each epoch, to score the current weights.
  std::function<std::vector<Measure>()> measure;
  /// The name of the measure that decides which epoch is best. A tie goes to the later one.
  std::string monitor = "loss";
  /// Whether higher is better. A name such as "accuracy" or "val_loss" tells; any other needs it.
  std::optional<bool> maximize;
  /// If set, the run ends after this many epochs in a row that were worse than the best.
  std::optional<std::int64_t> patience;
  /// Whether `FitOptions::weights` end as they were at the best epoch. By default they do, if
  /// there are any.
  std::optional<bool> keep_best;
};

struct CheckpointOptions {
  /// The file. If it exists, the run goes on from it, and must have the same data and settings.
  std::filesystem::path path;
  /// The steps between two saves. By default it saves every 2 s, or less often if saving would take
  /// more than 2% of the time. The start and the end are always saved.
  std::optional<std::int64_t> every;
  /// More to save than the variables of the step, such as the state that a `Plateau` adds.
  std::vector<nn::Weights> also;
};

struct FitOptions {
  std::int64_t epochs = 1;
  /// If set, the run takes this many steps, and `epochs` must be left out or agree.
  std::optional<std::int64_t> steps;
  /// The examples in a step. An epoch's last batch may be smaller, or one larger: see
  /// `BatchBounds`.
  std::int64_t batch = 64;
  /// Decides the order of the examples in each epoch.
  std::uint64_t seed = 0;
  /// A callback returns false to stop the run. `at_start` is called before the first step, after
  /// any checkpoint has been loaded.
  std::function<bool(const FitState&)> at_start;
  std::function<bool(const Progress&)> after_step;
  std::function<bool(const FitState&)> after_epoch;
  /// For ragged examples: how many batches are sorted by length together.
  std::int64_t bucket = BatchOptions().bucket;

  /// The model's weights. `keep_best` and `average` need them.
  std::optional<nn::Weights> weights;
  /// If above 0, the decay of a moving average of the weights. The run then validates the average,
  /// and ends with it in `weights`.
  double average = 0;
  ValidationOptions validation;
  CheckpointOptions checkpoint;
  distributed::ExchangeOptions exchange;
};

/// Takes a step on each batch, and returns where the run ended. A loss that is not finite throws.
/// Under a launcher every rank must call it with all the data, and they divide each batch: see
/// docs/hardware/distributed.md.
FitState fit(const TrainingStep& step, const DataSource& source, const FitOptions& options = {},
             const Site& site = Site::here());
/// The same on shuffled batches, with the arguments of `Dataset::tensors`.
FitState fit(const TrainingStep& step, const Dataset& examples, const FitOptions& options = {},
             const Site& site = Site::here());

/// The steps in an epoch of so many examples, for a schedule that needs to know.
std::int64_t steps_per_epoch(std::int64_t examples, std::int64_t batch,
                             const Site& site = Site::here());

/// The mean over all examples of each result of `measure`, which gives means over a batch.
/// Running statistics are left as they were.
std::vector<double> score(const Function& measure, const Dataset& examples,
                          std::int64_t batch = 512, const Site& site = Site::here());

}  // namespace ingot

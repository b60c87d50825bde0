#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "ingot/data/batches.h"
#include "ingot/runtime/function.h"

namespace ingot {

struct Progress {
  /// The current epoch, from 1.
  std::int64_t epoch = 0;
  std::int64_t epochs = 0;
  /// The steps taken, and the steps planned, in the whole run.
  std::int64_t step = 0;
  std::int64_t steps = 0;
  /// The mean over the examples of this epoch so far.
  double loss = 0;
};

/// Returns false to stop the run.
using Callback = std::function<bool(const Progress&)>;

struct FitOptions {
  std::int64_t epochs = 1;
  /// If set, the run takes this many steps, however many epochs that makes.
  std::optional<std::int64_t> steps;
  std::int64_t batch = 64;
  /// Decides the order of the examples in each epoch.
  std::uint64_t seed = 0;
  Callback after_step;
  Callback after_epoch;
  /// For ragged examples: how many batches are sorted by length together.
  std::int64_t bucket = BatchOptions().bucket;
};

/// Calls `step` on shuffled batches, with the arguments of `Dataset::tensors`. Its first result is
/// the batch's mean loss; if that is not finite, `fit` throws. Returns where the run ended.
Progress fit(const Function& step, const Dataset& examples, const FitOptions& options = {},
             const Site& site = Site::here());

/// The mean over all examples of each result of `measure`, which gives means over a batch.
std::vector<double> score(const Function& measure, const Dataset& examples,
                          std::int64_t batch = 512, const Site& site = Site::here());

}  // namespace ingot

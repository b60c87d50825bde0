#include "ingot/train/fit.h"

#include <algorithm>
#include <cmath>

#include "ingot/base/format.h"
#include "ingot/base/memory.h"
#include "ingot/base/philox.h"

namespace ingot {
namespace {

/// The batch size, no larger than the data.
std::int64_t checked_batch(std::string_view function, const Dataset& examples, std::int64_t batch) {
  if (examples.size() == 0) fail("{}: there are no examples.", function);
  if (batch < 1) fail("{}: a batch needs at least one example, got {}.", function, batch);
  return std::min(batch, examples.size());
}

double loss_of(const Tensors& results, const Progress& progress) {
  if (results.empty()) fail("fit: the step must return its loss.");
  const auto loss = results[0].item<double>();
  if (std::isfinite(loss)) return loss;
  throw Error(fmt::format("Training stopped: the loss is {} at step {}.", loss, progress.step),
              "Lower the learning rate, or look for NaN and huge values in the data.");
}

}  // namespace

Progress fit(const Function& step, const Dataset& examples, const FitOptions& options,
             const Site& site) {
  const SiteScope scope(site);
  const std::int64_t batch = checked_batch("fit", examples, options.batch);
  if (options.steps.value_or(options.epochs) < 0)
    fail("fit: the number of steps or epochs is negative.");
  const std::int64_t per_epoch = ceil_div(examples.size(), batch);
  Progress progress;
  progress.steps = options.steps ? *options.steps : (Dim(options.epochs) * per_epoch).value();
  progress.epochs = ceil_div(progress.steps, per_epoch);

  for (bool going = true; going && progress.step < progress.steps;) {
    const std::uint64_t seed = derive_key(options.seed, ++progress.epoch);
    double total = 0;
    std::int64_t seen = 0;
    for (const RowIds& rows : shuffled_batches(examples, {batch, options.bucket, seed})) {
      if (!going || progress.step == progress.steps) break;
      const Tensors results = step.call(examples.select(rows).tensors());
      ++progress.step;
      seen += std::ssize(rows);
      total += loss_of(results, progress) * static_cast<double>(rows.size());
      progress.loss = total / static_cast<double>(seen);
      going = !options.after_step || options.after_step(progress);
    }
    going = going && (!options.after_epoch || options.after_epoch(progress));
  }
  return progress;
}

std::vector<double> score(const Function& measure, const Dataset& examples, std::int64_t batch,
                          const Site& site) {
  const SiteScope scope(site);
  batch = checked_batch("score", examples, batch);
  std::vector<double> means;
  for (const RowIds& rows : sorted_batches(examples, batch)) {
    const Tensors results = measure.call(examples.select(rows).tensors());
    means.resize(results.size());
    for (const Tensor& result : results) {
      if (result.size() != 1)
        fail("score: each result must be one mean, but one is {}.", result.shape());
    }
    for (std::size_t i = 0; i < results.size(); ++i)
      means[i] += results[i].item<double>() * static_cast<double>(rows.size());
  }
  for (double& mean : means) mean /= static_cast<double>(examples.size());
  return means;
}

}  // namespace ingot

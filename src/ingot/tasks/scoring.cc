#include "ingot/tasks/scoring.h"

#include <algorithm>
#include <cmath>

#include "ingot/base/error.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/ops/reduction.h"

namespace ingot::tasks {
namespace {

constexpr std::int64_t kScoringBatch = 256;

/// The results of a predictor's function.
enum Result : std::uint8_t { kLargest, kOutputs, kLengths, kTotals, kCounts };

void check_finite(double value) {
  if (std::isfinite(value)) return;
  throw Error("The model's outputs are not finite: its weights have overflowed or hold NaN.",
              "Train it with a lower learning rate.");
}

/// Moves a batch's items, equally many for each of its `rows`, to their places among `size` rows.
template <class Item>
void place_rows(std::vector<Item> batch, const RowIds& rows, std::size_t size,
                std::vector<Item>& all) {
  const std::size_t width = batch.size() / rows.size();
  all.resize(size * width);
  for (std::size_t i = 0; i < batch.size(); ++i)
    all[rows[i / width] * width + i % width] = std::move(batch[i]);
}

}  // namespace

Predictor::Predictor(Model model, Model::Examples examples, const PredictOptions& options)
    : model_(std::move(model)), examples_(std::move(examples)), decoding_{options.beam} {
  const auto [inputs, outputs, loss] = model_.graph(model_.weights().inference(), examples_);
  Tensors results = {max(abs(outputs.values)), outputs.values,
                     outputs.lengths.defined() ? outputs.lengths : zeros({})};
  if (loss.total.defined())
    results.insert(results.end(), {astype(loss.total, float64), astype(loss.count, float64)});
  function_ = compile(inputs, results, options.device);
}

Outcome Predictor::run(const Model::Examples& examples) const {
  const std::size_t size = examples.columns.size();
  Outcome outcome;
  Predictions& all = outcome.predictions;
  double total = 0;
  double count = 0;
  for (const RowIds& rows : sorted_batches(examples.columns, kScoringBatch)) {
    const Tensors results = function_.call(examples.columns.batch(rows));
    check_finite(results[kLargest].item<double>());
    const Tensor lengths = model_.task().per_step ? on_host(results[kLengths]) : Tensor();
    Predictions batch = model_.goal().predict({on_host(results[kOutputs]), lengths}, decoding_);
    place_rows(std::move(batch.texts), rows, size, all.texts);
    place_rows(std::move(batch.numbers), rows, size, all.numbers);
    place_rows(std::move(batch.confidence), rows, size, all.confidence);
    if (results.size() <= kTotals) continue;

    std::vector<double> losses = results[kTotals].to_vector<double>();
    const std::vector<double> counts = results[kCounts].to_vector<double>();
    for (std::size_t i = 0; i < rows.size(); ++i) {
      total += losses[i];
      count += counts[i];
      if (counts[i] > 0) losses[i] /= counts[i];
    }
    check_finite(total);
    place_rows(std::move(losses), rows, size, outcome.losses);
  }
  if (outcome.losses.empty()) return outcome;
  all.loss = count > 0 ? total / count : 0;
  outcome.scores = {examples.columns.size(), all.loss, model_.goal().score(examples.targets, all)};
  return outcome;
}

}  // namespace ingot::tasks

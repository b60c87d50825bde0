#include "ingot/tasks/scoring.h"

#include <cmath>

#include "ingot/base/error.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/ops/reduction.h"

namespace ingot::tasks {
namespace {

constexpr std::int64_t kBatch = 256;

/// The results of a predictor's function. Only sequences have the last.
enum Result : std::uint8_t { kLargest, kTotal, kCount, kOutputs, kLengths };

}  // namespace

Predictor::Predictor(const Model& model, Model::Examples examples, const PredictOptions& options)
    : goal_(model.goal()), examples_(std::move(examples)), beam_(options.beam) {
  const auto [inputs, outputs, loss] = model.graph(model.weights().inference(), examples_);
  const auto or_zero = [](const Tensor& x) { return x.defined() ? x : zeros({}); };
  Tensors results = {max(abs(outputs.values)), or_zero(loss.total), or_zero(loss.count),
                     outputs.values};
  if (outputs.lengths.defined()) results.push_back(outputs.lengths);
  function_ = compile(inputs, results, options.device);
}

Predictor::Outcome Predictor::run() const {
  Strings predictions(examples_.columns.size());
  double total = 0;
  double count = 0;
  for (const RowIds& rows : sorted_batches(examples_.columns, kBatch)) {
    const Tensors results = function_.call(examples_.columns.select(rows).tensors());
    total += results[kTotal].item<double>();
    count += results[kCount].item<double>();
    if (!std::isfinite(results[kLargest].item<double>() + total)) {
      throw Error("The model's outputs are not finite: its weights have overflowed or hold NaN.",
                  "Train it with a lower learning rate.");
    }
    const Tensor lengths = results.size() > kLengths ? on_host(results[kLengths]) : Tensor();
    Strings batch = goal_.predict({on_host(results[kOutputs]), lengths}, beam_);
    for (std::size_t i = 0; i < rows.size(); ++i) predictions[rows[i]] = std::move(batch[i]);
  }
  return {std::move(predictions), total / std::max(count, 1.0)};
}

Scores Predictor::score() const {
  const auto [predictions, loss] = run();
  return {std::ssize(predictions), loss, goal_.score(examples_.targets, predictions)};
}

}  // namespace ingot::tasks

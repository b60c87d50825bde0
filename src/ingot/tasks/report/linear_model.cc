// Stochastic gradient descent, one case at a time. Each feature's rate falls with its gradients so
// far, as in Adagrad, so that rare words and common pixels need no separate tuning.

#include "ingot/tasks/report/linear_model.h"

#include <algorithm>
#include <cmath>

#include "ingot/base/philox.h"

namespace ingot::tasks::report {
namespace {

constexpr std::int64_t kMostWeightUpdates = 200'000'000;
constexpr std::int64_t kMostLinearWeights = 1 << 24;
constexpr std::int64_t kMostPasses = 30;
constexpr std::int64_t kMostVisits = 200'000;
/// With fewer visits than this for each class, the score would do linear models an injustice.
constexpr std::int64_t kLeastVisitsPerClass = 20;

}  // namespace

template <class Value>
LinearModel::Scale LinearModel::scale_of(const Cases& cases, Value value) {
  double mean = 0;
  for (const Case& one : cases) mean += value(one);
  mean /= std::ssize(cases);
  double squares = 0;
  double farthest = 0;
  for (const Case& one : cases) {
    const double deviation = value(one) - mean;
    squares += deviation * deviation;
    farthest = std::max(farthest, std::abs(deviation));
  }
  // A value that is nearly always the same would otherwise be huge where it is not.
  const double spread = std::max(std::sqrt(squares / std::ssize(cases)), farthest / 10);
  return {mean, spread > 0 ? spread : 1};
}

LinearModel::LinearModel(const Cases& known, std::int64_t outputs)
    : outputs_(outputs), target_(scale_of(known, [](const Case& one) { return one.target; })) {
  for (std::size_t i = 0; i < known[0].numbers.size(); ++i)
    scales_.push_back(scale_of(known, [&](const Case& one) { return one.numbers[i]; }));
  for (const Case& one : known) {
    for (const std::int64_t token : one.tokens)
      token_rows_.try_emplace(token, 1 + scales_.size() + token_rows_.size());
  }
}

bool LinearModel::fit(const Cases& known, std::uint64_t key) {
  const std::int64_t cases = std::ssize(known);
  const std::int64_t outputs = outputs_;
  const std::int64_t rows = 1 + scales_.size() + token_rows_.size();
  std::int64_t tokens = 0;
  for (const Case& one : known) tokens += std::ssize(one.tokens);
  const std::int64_t terms_per_case = 1 + std::ssize(scales_) + tokens / cases;
  const std::int64_t visits =
      std::min({kMostPasses * cases, kMostVisits, kMostWeightUpdates / (terms_per_case * outputs)});
  if (rows * outputs > kMostLinearWeights ||
      visits < std::min(cases, kLeastVisitsPerClass * outputs))
    return false;

  weights_.assign(rows * outputs, 0);
  std::vector<float> squares(rows, 1);
  // All terms move an output the same way, so each may move it less where there are many.
  const double first_rate = (outputs == 1 ? 0.5 : 4) / std::sqrt(terms_per_case);
  RowIds order;
  for (std::int64_t visit = 0; visit < visits; ++visit) {
    if (visit % cases == 0) order = shuffled_rows(cases, derive_key(key, visit));
    const Case& one = known[order[visit % cases]];
    if (outputs > 1 && one.target < 0) continue;
    const std::vector<Term> terms = terms_of(one);
    std::vector<float> errors = apply(terms);
    if (outputs == 1) {
      errors[0] -= (one.target - target_.mean) / target_.spread;
    } else {
      errors[static_cast<std::size_t>(one.target)] -= 1;
    }
    float size = 0;
    for (const float error : errors) size += error * error;
    const float rate = first_rate * (visits - visit) / visits;
    for (const auto& [row, value] : terms) {
      squares[row] += value * value * size;
      const float step = rate * value / std::sqrt(squares[row]);
      for (std::size_t j = 0; j < outputs_; ++j) weights_[row * outputs_ + j] -= step * errors[j];
    }
  }
  return true;
}

std::vector<double> LinearModel::predict(const Case& one) const {
  const std::vector<float> outputs = apply(terms_of(one));
  if (outputs_ == 1) return {target_.mean + target_.spread * outputs[0]};
  return {outputs.begin(), outputs.end()};
}

std::vector<LinearModel::Term> LinearModel::terms_of(const Case& one) const {
  std::vector<Term> terms;
  terms.reserve(1 + scales_.size() + one.tokens.size());
  terms.push_back({0, 1});
  for (std::size_t i = 0; i < scales_.size(); ++i)
    terms.push_back(
        {1 + i, static_cast<float>((one.numbers[i] - scales_[i].mean) / scales_[i].spread)});
  for (const std::int64_t token : one.tokens) {
    if (const auto found = token_rows_.find(token); found != token_rows_.end())
      terms.push_back({found->second, 1});
  }
  return terms;
}

std::vector<float> LinearModel::apply(const std::vector<Term>& terms) const {
  std::vector<float> outputs(outputs_);
  for (const auto& [row, value] : terms) {
    for (std::size_t j = 0; j < outputs_; ++j) outputs[j] += value * weights_[row * outputs_ + j];
  }
  if (outputs_ == 1) return outputs;
  const float largest = std::ranges::max(outputs);
  float total = 0;
  for (float& output : outputs) total += output = std::exp(output - largest);
  for (float& output : outputs) output /= total;
  return outputs;
}

}  // namespace ingot::tasks::report

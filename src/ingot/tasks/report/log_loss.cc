#include "ingot/tasks/report/log_loss.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

namespace ingot::tasks::report {
namespace {

/// The linear model's probabilities are float32, and can round to 0.
constexpr double kLeastProbability = 1e-15;

double mean_of(const std::vector<double>& values) {
  return std::reduce(values.begin(), values.end()) / std::ssize(values);
}

/// Both have a loss for each example, and so the examples' own difficulty cancels.
RivalLoss paired(const std::vector<double>& rival, const std::vector<double>& model) {
  const double gap = mean_of(rival) - mean_of(model);
  double squares = 0;
  for (std::size_t i = 0; i < rival.size(); ++i) squares += std::pow(rival[i] - model[i] - gap, 2);
  const double count = std::ssize(rival);
  return {mean_of(rival), count > 1 ? std::sqrt(squares / (count - 1) / count) : HUGE_VAL};
}

}  // namespace

double adjusted_log_loss(std::vector<double> probabilities, std::size_t target,
                         const std::vector<double>& weights, double smoothing) {
  for (std::size_t i = 0; i < weights.size(); ++i) probabilities[i] *= weights[i];
  const double total = std::reduce(probabilities.begin(), probabilities.end());
  const double even = smoothing / std::ssize(weights);
  const auto cost = [&](double probability) {
    return -std::log(std::max((1 - smoothing) * probability / total + even, kLeastProbability));
  };
  double loss = (1 - smoothing) * cost(probabilities[target]);
  for (std::size_t i = 0; smoothing > 0 && i < weights.size(); ++i)
    loss += even * cost(probabilities[i]);
  return weights[target] * loss;
}

LogLosses compare_log_losses(const LossSettings& settings, const std::vector<double>& counts,
                             const std::optional<LinearModel>& linear, const Cases& asked,
                             const Column& targets, const std::vector<double>& losses) {
  const double usual = mean_of(counts);
  std::vector<double> weights;
  std::vector<double> shares;
  for (const double count : counts) {
    shares.push_back(std::max(count, 1.0));
    weights.push_back(settings.balance ? usual / shares.back() : 1);
  }
  // Targets that are no class are left out, as in the model's loss.
  const auto against = [&](const auto& loss_of) {
    std::vector<double> means;
    auto one = asked.begin();
    for (std::int64_t row = 0; row < targets.size(); ++row) {
      std::vector<double> steps;
      for (const auto end = one + targets.length(row); one != end; ++one) {
        if (one->target >= 0) steps.push_back(loss_of(*one, static_cast<std::size_t>(one->target)));
      }
      means.push_back(steps.empty() ? 0 : mean_of(steps));
    }
    return paired(means, losses);
  };
  std::map<std::size_t, double> constant_losses;
  LogLosses result{.model = mean_of(losses),
                   .constant = against([&](const Case&, std::size_t target) {
                     const auto [entry, is_new] = constant_losses.try_emplace(target);
                     if (is_new)
                       entry->second =
                           adjusted_log_loss(shares, target, weights, settings.smoothing);
                     return entry->second;
                   }),
                   .adjusted = settings.balance || settings.smoothing > 0};
  if (!linear) return result;
  result.linear = against([&](const Case& one, std::size_t target) {
    return adjusted_log_loss(linear->predict(one), target, weights, settings.smoothing);
  });
  return result;
}

}  // namespace ingot::tasks::report

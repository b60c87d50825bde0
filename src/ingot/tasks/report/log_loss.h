#pragma once

// A classifier beside the baselines, by the loss that it was trained on. Label smoothing and
// balancing bend its probabilities on purpose, so the baselines' are bent alike.

#include "ingot/tasks/report/baselines.h"

namespace ingot::tasks::report {

/// The loss at `target` of the best answer for these probabilities, if each class's examples have
/// these weights, and this share of each target is spread over all classes.
double adjusted_log_loss(std::vector<double> probabilities, std::size_t target,
                         const std::vector<double>& weights, double smoothing);

/// `losses` are the model's under the `settings`, one for each example. `targets` says how many of
/// the `asked` cases each has, and `counts` how many training examples each class had.
LogLosses compare_log_losses(const LossSettings& settings, const std::vector<double>& counts,
                             const std::optional<LinearModel>& linear, const Cases& asked,
                             const Column& targets, const std::vector<double>& losses);

}  // namespace ingot::tasks::report

#pragma once

// Simple models, against which a network's score means something. Each learns from the `known`
// cases, and is scored on the `asked` ones. Neither may be empty.

#include "ingot/tasks/report/cases.h"
#include "ingot/tasks/report/linear_model.h"
#include "ingot/tasks/report/page/findings.h"

namespace ingot::tasks::report {

/// What the baselines are to answer.
struct Question {
  Yardstick yardstick;
  /// The number of classes; or 1, for a number.
  std::int64_t outputs;
};

/// The commonest class, or the mean.
double constant_answer(const Question& question, const Cases& known);
/// Of that answer; or for perplexity, of the classes' frequencies.
double constant_score(const Question& question, const Cases& known, const Cases& asked);

/// Linear or logistic regression. None if that would take more than about a second.
std::optional<LinearModel> fit_linear(const Question& question, const Cases& known,
                                      std::uint64_t key);
double linear_score(const Question& question, const LinearModel& model, const Cases& asked);

/// Of the constant answer among the known cases that are nearest to each asked one.
double neighbour_score(const Question& question, const Cases& known, const Cases& asked);

}  // namespace ingot::tasks::report

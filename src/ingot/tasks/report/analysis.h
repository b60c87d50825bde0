#pragma once

// From a finished run to findings. `analyse` decides which examples each of the others may see.

#include "ingot/tasks/report/baselines.h"
#include "ingot/tasks/report/sample.h"

namespace ingot::tasks::report {

Findings analyse(const FinishedRun& run);

/// Of answers that are one label each; or, if `per_step`, labels with spaces between them.
/// `classes` gives the order.
Confusion confusion_of(const Strings& classes, const Strings& targets, const Strings& predictions,
                       bool per_step);

/// Shuffles each input among the examples in turn, `repeats` times, and scores the model again.
Importance importance_of(const Pipeline& model, const Predictor& predictor, Yardstick yardstick,
                         const Sample& sample, std::int64_t repeats, std::uint64_t key);

/// The first of the most important columns that, by itself, leaves next to no error.
std::optional<Leak> find_leak(const Pipeline& model, const Question& question,
                              const Importance& importance, const Pipeline::Examples& known,
                              const Pipeline::Examples& asked);

/// The wrong answers with the highest losses. They quote nothing that is rare in `training`.
Mistakes worst_mistakes(const Pipeline& model, const Predictor& predictor,
                        const Importance& importance, const std::vector<Sample>& samples,
                        const Share& training);

}  // namespace ingot::tasks::report

#include "ingot/tasks/report/page/findings.h"

#include <cmath>

#include "ingot/base/format.h"

namespace ingot::tasks::report {

std::string_view name_of(Yardstick yardstick) {
  constexpr std::string_view kNames[] = {"accuracy", "rmse", "perplexity", "cer"};
  return kNames[static_cast<int>(yardstick)];
}

std::optional<double> score_named(std::string_view name, const Scores& scores) {
  if (name == "loss") return scores.loss;
  for (const Measure& metric : scores.metrics) {
    if (metric.name == name) return metric.value;
  }
  return {};
}

double score_by(Yardstick yardstick, const Scores& scores) {
  if (const auto score = score_named(name_of(yardstick), scores)) return *score;
  fail("report: expected the task to score '{}', and it does not.", name_of(yardstick));
}

double gain(Yardstick yardstick, double score, double base) {
  const auto error = [&](double value) {
    if (yardstick == Yardstick::accuracy) return 1 - value;
    if (yardstick == Yardstick::rmse) return value * value;
    return yardstick == Yardstick::perplexity ? std::log(value) : value;
  };
  return error(base) > 0 ? 1 - error(score) / error(base) : 0;
}

}  // namespace ingot::tasks::report

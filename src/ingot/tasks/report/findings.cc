#include "ingot/tasks/report/findings.h"

#include <cmath>

namespace ingot::tasks::report {

std::string_view name_of(Yardstick yardstick) {
  constexpr std::string_view kNames[] = {"accuracy", "rmse", "perplexity", "cer"};
  return kNames[static_cast<int>(yardstick)];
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

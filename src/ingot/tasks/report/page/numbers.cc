#include "ingot/tasks/report/page/numbers.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "ingot/train/metric_names.h"

namespace ingot::tasks::report {

std::string count_text(std::int64_t count) {
  std::string digits = std::to_string(std::abs(count));
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, ",");
  return count < 0 ? '-' + digits : digits;
}

std::string count_text(std::int64_t count, std::string_view thing) {
  return fmt::format("{} {}{}", count_text(count), thing, count == 1 ? "" : "s");
}

std::string number_text(double number) { return number_text(number, number); }

std::string number_text(double number, double like) {
  const double size = std::abs(like);
  if (!std::isfinite(number + like)) return "–";
  if (number == 0) return "0";
  if (size == 0) return number_text(number);
  if (std::abs(number) >= 1e12 || size < 1e-4) return fmt::format("{:.3g}", number);
  if (size >= 100) return count_text(std::llround(number));
  return fmt::format("{:.{}f}", number, 2 - static_cast<int>(std::floor(std::log10(size))));
}

std::string percent_text(double share, int decimals) {
  if (!std::isfinite(share)) return "–";
  if (share == 0 || share == 1) return fmt::format("{:.0f}%", 100 * std::abs(share));
  const double least = std::pow(10.0, -decimals);
  const double percent =
      share > 0 && share < 1 ? std::clamp(100 * share, least, 100 - least) : 100 * share;
  return fmt::format("{:.{}f}%", percent, decimals);
}

std::string score_text(std::string_view metric, double value) {
  return metrics::traits_of(metric).is_percentage ? percent_text(value) : number_text(value);
}

}  // namespace ingot::tasks::report

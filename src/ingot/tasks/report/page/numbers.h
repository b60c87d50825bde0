#pragma once

// Numbers as the page spells them.

#include <cstdint>
#include <string>
#include <string_view>

namespace ingot::tasks::report {

/// "12,345".
std::string count_text(std::int64_t count);
/// "1 example", "2 examples".
std::string count_text(std::int64_t count, std::string_view thing);
/// With three significant digits, or all those before the point.
std::string number_text(double number);
/// With as many decimals as `like` would get.
std::string number_text(double number, double like);
/// "98.6%". Only all is "100%", and only none is "0%".
std::string percent_text(double share, int decimals = 1);
/// One of the two above, as suits the metric.
std::string score_text(std::string_view metric, double value);

}  // namespace ingot::tasks::report

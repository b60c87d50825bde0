#include "ingot/gpu/codegen/reduction_layout.h"

#include <algorithm>
#include <bit>

namespace ingot::gpu {
namespace {

/// About as many threads as a large card holds at once.
constexpr std::int64_t kFullCard = 1 << 18;
/// A thread that reads fewer elements spends longer on combining than on reading.
constexpr std::int64_t kShortestRun = 4;
constexpr std::int64_t kWidestRead = 32;

std::int64_t power_of_two(std::int64_t at_least, std::int64_t at_most) {
  return static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(std::min(at_least, at_most)));
}

}  // namespace

ReductionLayout::ReductionLayout(std::int64_t outputs, std::int64_t length, bool contiguous) {
  const std::int64_t useful = ceil_div(length, kShortestRun);
  const std::int64_t to_fill = ceil_div(kFullCard, std::max<std::int64_t>(outputs, 1));
  lanes = contiguous ? power_of_two(std::min(useful, std::max(to_fill, kWidestRead)), kGroup)
                     : power_of_two(std::min(useful, to_fill),
                                    kGroup / power_of_two(outputs, kWidestRead));
  spacing = contiguous ? 1 : kGroup / lanes;
  groups = ceil_div(outputs, kGroup / lanes);
}

void include_across(Module& module, const std::string& state, const std::string& combine) {
  module.include("reduction_layout");
  module.include("across", {{"State", state}, {"combine", combine}});
}

}  // namespace ingot::gpu

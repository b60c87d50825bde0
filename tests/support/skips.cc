// In CI, a test that is skipped fails, unless CI is known to lack what it needs.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>

#include "ingot/base/os/system.h"

namespace ingot::testing {
namespace {

/// Words in the reason for a skip.
constexpr std::array kExpectedSkips = {
    "'cuda'",   "CUDA toolkit", "INGOT_TEST_HUGE",
#ifdef INGOT_SANITIZED  // such a build has no plugins, and an allocator of its own
    "'opencl'", "allocator",    "sanitizer",
#endif
};

class SkipChecker : public ::testing::EmptyTestEventListener {
  void OnTestEnd(const ::testing::TestInfo& test) override {
    const ::testing::TestResult& result = *test.result();
    if (!result.Skipped()) return;
    const std::string reason = result.GetTestPartResult(result.total_part_count() - 1).message();
    const auto explains = [&](const char* words) { return reason.find(words) != reason.npos; };
    if (std::ranges::none_of(kExpectedSkips, explains))
      ADD_FAILURE() << "CI must not skip this test: " << reason;
  }
};

[[maybe_unused]] const bool kChecksSkips = [] {
  if (!environment("CI")) return false;
  ::testing::UnitTest::GetInstance()->listeners().Append(new SkipChecker);
  return true;
}();

}  // namespace
}  // namespace ingot::testing

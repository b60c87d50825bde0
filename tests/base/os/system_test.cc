#include "ingot/base/os/system.h"

#include "ingot/base/element.h"
#include "ingot/base/philox.h"
#include "support/testing.h"

namespace ingot::testing {
namespace {

void put(const std::filesystem::path& path, std::string_view text) {
  std::filesystem::create_directories(path.parent_path());
  write_file(path, text);
}

TEST(System, TakesTheTightestQuotaOfAnyEnclosingGroup) {
  const TemporaryFolder root;
  put(root / "proc/self/cgroup", "0::/pod/box\n");
  put(root / "sys/fs/cgroup/pod/box/cpu.max", "max 100000\n");
  EXPECT_EQ(cgroup_core_limit(root.path), std::nullopt);
  put(root / "sys/fs/cgroup/pod/cpu.max", "150000 100000\n");
  EXPECT_EQ(cgroup_core_limit(root.path), 2);
}

TEST(System, ReadsVersionOneQuotas) {
  const TemporaryFolder root;
  put(root / "proc/self/cgroup", "3:cpuset:/\n2:cpu,cpuacct:/docker/abc\n");
  put(root / "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "300000\n");
  put(root / "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(cgroup_core_limit(root.path), 3);
}

// The known-answer vectors of the Random123 library.
TEST(Philox, MatchesItsAuthorsVectors) {
  using Words = std::array<std::uint32_t, 4>;
  EXPECT_EQ(philox({0, 0, 0, 0}, 0), (Words{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}));
  EXPECT_EQ(philox({0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, 0x299f31d0a4093822),
            (Words{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}));
}

TEST(Half, EveryValueSurvivesAndTiesGoToEven) {
  for (std::uint16_t bits = 0; bits < 0x7bff; ++bits) {
    const float value = Half{bits}.value();
    const float next = Half{static_cast<std::uint16_t>(bits + 1)}.value();
    ASSERT_EQ(Half::nearest(-value).bits, bits | 0x8000);
    ASSERT_EQ(Half::nearest((value + next) / 2).bits, bits + bits % 2);
  }
  EXPECT_EQ(Half{0x7bff}.value(), 65504);
  EXPECT_EQ(Half{1}.value(), 0x1p-24F);
  EXPECT_EQ(Half::nearest(65520).value(), kInf);
}

TEST(Log, GoesToTheSink) {
  std::string heard;
  const LogSink before = set_log_sink([&](LogLevel, std::string_view message) { heard = message; });
  log_message(LogLevel::error, "hello");
  set_log_sink(before);
  EXPECT_EQ(heard, "hello");
}

}  // namespace
}  // namespace ingot::testing

#include "ingot/tasks/report/sample.h"

#include <algorithm>

namespace ingot::tasks::report {
namespace {

/// Enough for the 10,000 test images of CIFAR.
constexpr std::int64_t kMostSampleBytes = 32 << 20;
constexpr std::int64_t kLeastSample = 50;

}  // namespace

Sample::Sample(std::string name, const Share& share, std::int64_t most, std::uint64_t key)
    : name(std::move(name)), records(share.records) {
  const std::int64_t all = share.examples.columns.size();
  if (all == 0) return;
  std::int64_t bytes = 1;
  for (const Column& column : share.examples.columns.columns()) bytes += column.bytes() / all;
  rows = shuffled_rows(all, key);
  rows.resize(std::min(all, std::max(kLeastSample, std::min(most, kMostSampleBytes / bytes))));
  std::ranges::sort(rows);
  examples = share.examples.select(rows);
  if (share.rows.empty()) return;
  for (std::int64_t& row : rows) row = share.rows[row];
}

}  // namespace ingot::tasks::report

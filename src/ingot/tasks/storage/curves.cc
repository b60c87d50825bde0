#include "ingot/tasks/storage/curves.h"

#include <algorithm>

#include "ingot/base/format.h"
#include "ingot/base/os/system.h"
#include "ingot/tasks/storage/run_folder.h"

namespace ingot::tasks {
namespace {

/// The table is written whole, and synced.
constexpr std::chrono::seconds kTablePeriod(1);

std::string metrics_table(const std::vector<EpochRecord>& history) {
  const std::vector<Measure> columns =
      history.empty() ? std::vector<Measure>() : history[0].validation;
  std::string table = "epoch,step,loss";
  for (const Measure& column : columns) table += ",validation_" + column.name;
  for (const auto& [epoch, step, loss, validation] : history) {
    table += fmt::format("\n{},{},{:.6g}", epoch, step, loss);
    for (const Measure& column : columns) {
      const auto found = std::ranges::find(validation, column.name, &Measure::name);
      table += found == validation.end() ? "," : fmt::format(",{:.6g}", found->value);
    }
  }
  return table + '\n';
}

}  // namespace

void Curves::update(const std::vector<EpochRecord>& history, bool now) {
  for (; added_ < history.size(); ++added_) {
    const auto& [epoch, step, loss, validation] = history[added_];
    events_.add("loss/train", step, loss);
    for (const auto& [name, value] : validation) events_.add(name + "/validation", step, value);
  }
  if (!now && std::chrono::steady_clock::now() < due_) return;
  write_file(folder_ / kMetricsFile, metrics_table(history));
  due_ = std::chrono::steady_clock::now() + kTablePeriod;
}

}  // namespace ingot::tasks

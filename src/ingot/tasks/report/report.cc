#include "ingot/tasks/report/report.h"

#include "ingot/base/format.h"
#include "ingot/base/log.h"
#include "ingot/base/os/system.h"
#include "ingot/tasks/report/analysis.h"
#include "ingot/tasks/report/page/page.h"
#include "ingot/tasks/storage/run_folder.h"

namespace ingot::tasks {

void write_report(const std::filesystem::path& folder, const FinishedRun& run) {
  const report::Findings found = report::analyse(run);
  if (found.leak) {
    log_message(LogLevel::warning,
                fmt::format("The column '{}' alone gives the answer away. If it will not be known "
                            "when you predict, the scores mean little: train again with --ignore.",
                            printable(found.leak->column)));
  }
  const report::Comparison& comparison = found.comparison;
  // A model that looks for a rare class may well be wrong more often than a constant.
  const auto& losses = comparison.log_losses;
  if (report::gain(found.yardstick, comparison.model, comparison.constant) < -1 &&
      (!losses || losses->model > losses->constant.mean)) {
    log_message(LogLevel::warning,
                "The model does far worse than a constant answer. Train it again in a new folder, "
                "with a lower --lr, or for longer.");
  }
  write_file(folder / kReportFile, report::page(found).source);
}

}  // namespace ingot::tasks

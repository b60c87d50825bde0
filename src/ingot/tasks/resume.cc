#include "ingot/tasks/resume.h"

#include "ingot/base/format.h"
#include "ingot/base/system.h"
#include "ingot/distributed/group.h"
#include "ingot/distributed/meeting.h"
#include "ingot/tasks/checksum.h"
#include "ingot/tasks/command_line.h"
#include "ingot/tasks/run_folder.h"

namespace ingot::tasks {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kTrainingVersion = 1;
constexpr const char* kDescriptionEntry = "the preprocessing's checksum";

/// A cause stands before what follows from it, so that the first difference is the one to tell.
Notes fingerprint_of(const Job& job, const TrainSettings& settings) {
  const auto or_none = [](const auto& value) {
    return value ? fmt::format("{}", *value) : std::string("none");
  };
  const auto hex = [](std::uint32_t sum) { return fmt::format("{:08x}", sum); };
  const Recipe& recipe = job.recipe;
  return {{"the data's checksum", hex(job.data_checksum)},
          {"the model file's checksum", hex(checksum_of(job.model.file().text))},
          {"--task", std::string(job.model.task().name)},
          {"--seed", std::to_string(settings.seed)},
          {"--window", or_none(settings.window)},
          {"the number held out", std::to_string(job.validation_rows.size())},
          {"the split's checksum", hex(checksum_of(join(job.validation_rows)))},
          {"--batch", std::to_string(recipe.batch)},
          {"the number of steps", or_none(recipe.steps)},
          {"--lr", fmt::format("{}", recipe.lr)},
          {"--balance", recipe.loss.balance ? "on" : "off"},
          {"--patience", or_none(recipe.patience)},
          {"--average", fmt::format("{}", recipe.average.value_or(0))},
          {"--last-weights", settings.last_weights ? "on" : "off"},
          {kDescriptionEntry, hex(checksum_of(job.model.description().to_json()))}};
}

Description read_training(const fs::path& folder) {
  Description file = Description::read(folder / kTrainingFile);
  if (!file.has("format_version") || !file.has("settings")) {
    throw InputError(fmt::format("{}: its {} is not Ingot's, so it is no run to resume.",
                                 folder.string(), kTrainingFile),
                     "Choose another --out.");
  }
  if (file.count("format_version") > kTrainingVersion) {
    throw InputError(fmt::format("{}: a newer Ingot started this run.", folder.string()),
                     "Resume it with that one.");
  }
  return file;
}

void check_same_run(const fs::path& folder, const Description& file, const Notes& fingerprint) {
  const Description saved = file.part("settings");
  for (const auto& [name, value] : fingerprint) {
    if (saved.text(name) == value) continue;
    const char* const scope =
        name == kDescriptionEntry ? " (which covers --freeze and an ONNX model)" : "";
    throw InputError(
        fmt::format("{}: cannot be resumed, since {}{} was {} and is now {}.\n  It began as: {}",
                    folder.string(), name, scope, printable(saved.text(name)), value,
                    file.text("command")),
        "Give the same data and settings; or start a new run from its weights with --init.");
  }
}

/// Those that `write_file` was writing when a run was killed.
void remove_drafts(const fs::path& folder) {
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const fs::path& path = entry.path();
    if (path.extension() != ".part") continue;
    for (const char* name : {kModelFile, kNetworkFile, kWeightsFile, kCheckpointFile, kTrainingFile,
                             kMetricsFile, kReportFile}) {
      if (path.stem().stem() == name) fs::remove(path);
    }
  }
}

}  // namespace

void check_ranks_alike(const Job& job, const TrainSettings& settings) {
  if (distributed::size() == 1) return;
  for (const auto& [name, value] : fingerprint_of(job, settings))
    distributed::check_alike(name, value);
}

void begin_or_resume(const Job& job, const TrainSettings& settings) {
  const fs::path& folder = settings.out;
  const auto has = [&](const char* name) { return fs::exists(folder / name); };
  for (const char* name : {kModelFile, kWeightsFile, kCheckpointFile, kMetricsFile, kReportFile}) {
    if (has(kTrainingFile) || !has(name)) continue;
    throw InputError(fmt::format("{}: it has a {} but no {}, so it is no run to resume.",
                                 folder.string(), name, kTrainingFile),
                     "Choose another --out.");
  }
  const Notes fingerprint = fingerprint_of(job, settings);
  const Description earlier = has(kTrainingFile) ? read_training(folder) : Description();
  if (has(kCheckpointFile) || has(kWeightsFile)) {
    check_same_run(folder, earlier, fingerprint);
  } else {
    Description saved;
    for (const auto& [name, value] : fingerprint) saved = saved.with(name, value);
    write_file(folder / kTrainingFile, Description()
                                           .with("format_version", kTrainingVersion)
                                           .with("command", shell_line(command_for(settings)))
                                           .with("settings", saved)
                                           .to_json());
    save_description(folder, job.model);
  }
  remove_drafts(folder);
}

}  // namespace ingot::tasks

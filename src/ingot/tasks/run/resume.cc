#include "ingot/tasks/run/resume.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "ingot/base/format.h"
#include "ingot/base/held_log.h"
#include "ingot/base/os/system.h"
#include "ingot/distributed/group.h"
#include "ingot/distributed/messages.h"
#include "ingot/tasks/dataset/checksum.h"
#include "ingot/tasks/run/command_line.h"
#include "ingot/tasks/storage/run_folder.h"

namespace ingot::tasks {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kTrainingVersion = 2;
constexpr const char* kModelFileEntry = "the model file's checksum";
constexpr const char* kConfigEntry = "the preprocessing's checksum";

std::string or_none(std::optional<std::int64_t> n) { return n ? std::to_string(*n) : "none"; }

/// A cause stands before what follows from it, so that the first difference is the one to tell.
Notes fingerprint_of(const Job& job, const TrainSettings& settings) {
  const Recipe& recipe = job.recipe;
  Notes entries = {{"the data's checksum", fmt::format("{:08x}", job.data_checksum)},
                   {kModelFileEntry, checksum_text(job.model.file().text)},
                   {"--task", std::string(job.model.task_kind().name)}};
  for (const auto& flag : fingerprinted_flags(settings)) entries.emplace_back(flag);
  entries.insert(entries.end(),
                 {{"the number held out", std::to_string(job.validation_rows.size())},
                  {"the split's checksum", checksum_text(join(job.validation_rows))},
                  {"--batch", std::to_string(recipe.batch)},
                  {"the number of steps", or_none(recipe.steps)},
                  {"--lr", fmt::format("{}", recipe.lr)},
                  {"--balance", recipe.loss.balance ? "on" : "off"},
                  {"--patience", or_none(recipe.patience)},
                  {"--average", fmt::format("{}", recipe.average.value_or(0))},
                  {kConfigEntry, checksum_text(job.model.config().to_json())}});
  return entries;
}

Config read_training(const fs::path& folder) {
  Config file = Config::read(folder / kTrainingFile);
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

[[noreturn]] void refuse_to_resume(const fs::path& folder, const Config& file,
                                   std::string_view cause) {
  throw InputError(
      fmt::format("{}: cannot be resumed, since {}.\n  It began as: {}", folder.string(), cause,
                  file.text("command")),
      "Give the same data and settings; or start a new run from its weights with --init.");
}

void check_same_run(const fs::path& folder, const Config& file, const Notes& fingerprint) {
  Config saved = file.part("settings");
  if (file.count("format_version") == 1) {  // whose checksums cover paths that are now left out
    const Config model = read_config(folder);
    saved = saved.with(kModelFileEntry, checksum_text(model.part("network").text("text")))
                .with(kConfigEntry, checksum_text(model.to_json()));
  }
  for (const auto& [flag, usual] : fingerprinted_flags({})) {
    if (!saved.has(flag)) saved = saved.with(flag, usual);  // the run is older than the flag
  }
  for (const auto& [name, value] : fingerprint) {
    if (saved.text(name) == value) continue;
    const char* const scope =
        name == kConfigEntry ? " (which covers --freeze and an ONNX model)" : "";
    refuse_to_resume(
        folder, file,
        fmt::format("{}{} was {} and is now {}", name, scope, printable(saved.text(name)), value));
  }
}

/// For a run that goes on with its stored model, which these flags would otherwise have shaped.
void check_same_model(const TrainSettings& settings, const Config& file) {
  constexpr std::string_view kFlags[] = {"--task",     "--input",      "--ignore",    "--number",
                                         "--category", "--date",       "--text",      "--missing",
                                         "--decimal",  "--date-order", "--spellings", "--size",
                                         "--head",     "--features",   "--mean",      "--stddev"};
  const Strings words = command_for(settings);
  for (std::size_t i = 0; i + 1 < words.size(); ++i) {
    const std::string given = shell_line({words[i], words[i + 1]});
    if (std::ranges::count(kFlags, words[i]) > 0 &&
        file.text("command").find(given + ' ') == std::string::npos)
      refuse_to_resume(settings.out, file, "it was not given " + given);
  }
  if (!settings.model.empty() && model_file_named(settings.model).describe().text("text") !=
                                     read_config(settings.out).part("network").text("text"))
    refuse_to_resume(settings.out, file, "it has another model file");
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

Checkpoint::Settings settings_to_resume(const TrainSettings& settings) {
  if (!settings.resume) return {};
  std::string bytes;
  if (distributed::rank() == 0)
    nlohmann::json::to_cbor(settings_in_checkpoint(settings.out / kCheckpointFile), bytes);
  return nlohmann::json::from_cbor(distributed::broadcast_bytes(std::move(bytes)));
}

std::optional<Pipeline> model_of_older_run(const TrainSettings& settings) {
  if (!settings.resume) return std::nullopt;
  const auto has = [&](const char* name) { return fs::exists(settings.out / name); };
  if (!distributed::broadcast_flag(distributed::rank() == 0 && has(kTrainingFile) &&
                                   (has(kCheckpointFile) || has(kWeightsFile)) &&
                                   read_training(settings.out).count("format_version") == 1))
    return std::nullopt;
  check_same_model(settings, read_training(settings.out));
  const HeldLog that_it_is_not_done;
  return load_run(settings.out);
}

void check_ranks_consistent(const Job& job, const TrainSettings& settings) {
  if (distributed::size() == 1) return;
  for (const auto& [name, value] : fingerprint_of(job, settings))
    distributed::check_consistent(name, value);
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
  const Config earlier = has(kTrainingFile) ? read_training(folder) : Config();
  if (has(kCheckpointFile) || has(kWeightsFile)) {
    check_same_run(folder, earlier, fingerprint);
    if (has(kWeightsFile)) check_checksum(folder);
  } else {
    Config saved;
    for (const auto& [name, value] : fingerprint) saved = saved.with(name, value);
    write_file(folder / kTrainingFile, Config()
                                           .with("format_version", kTrainingVersion)
                                           .with("command", shell_line(command_for(settings)))
                                           .with("settings", saved)
                                           .to_json());
    save_config(folder, job.model);
  }
  remove_drafts(folder);
}

FitState finished_state(const Job& job, const TrainSettings& settings) {
  const fs::path path = settings.out / kCheckpointFile;
  const bool reads = distributed::rank() == 0;
  if (!distributed::broadcast_flag(reads && fs::exists(path))) return {.finished = true};
  FitState state = state_from_bytes(
      distributed::broadcast_bytes(reads ? state_to_bytes(state_in_checkpoint(path)) : ""));
  state.epochs = job.recipe.epochs;
  state.steps = *job.recipe.steps;
  state.finished = true;
  return state;
}

}  // namespace ingot::tasks

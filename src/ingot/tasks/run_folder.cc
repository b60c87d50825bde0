#include "ingot/tasks/run_folder.h"

#include "ingot/base/format.h"
#include "ingot/base/system.h"

namespace ingot::tasks {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kFormatVersion = 3;
constexpr const char* kModelFile = "model.json";
constexpr const char* kWeightsFile = "weights.safetensors";
constexpr const char* kMetricsFile = "metrics.csv";

std::string metrics_table(const std::vector<EpochRecord>& history) {
  std::string table = "epoch,step,loss";
  if (!history.empty() && history[0].validation.examples > 0) {
    table += ",validation_loss";
    for (const Metric& metric : history[0].validation.metrics)
      table += ",validation_" + metric.name;
  }
  for (const auto& [epoch, step, loss, validation] : history) {
    table += fmt::format("\n{},{},{:.6g}", epoch, step, loss);
    if (validation.examples > 0) table += fmt::format(",{:.6g}", validation.loss);
    for (const Metric& metric : validation.metrics) table += fmt::format(",{:.6g}", metric.value);
  }
  return table + '\n';
}

Description read_description(const fs::path& path) {
  const Description file = Description::read(path);
  const std::int64_t version = file.count("format_version");
  if (version > kFormatVersion) {
    throw InputError(fmt::format("{}: its format version is {}, and this Ingot reads up to {}.",
                                 path.string(), version, kFormatVersion),
                     "Use a newer Ingot.");
  }
  return file.part("model");
}

}  // namespace

void check_unused(const fs::path& folder) {
  if (folder.empty()) throw InputError("The run's folder has an empty name.");
  std::error_code error;
  if (!fs::exists(folder, error) ||
      (fs::is_directory(folder, error) && fs::is_empty(folder, error)))
    return;
  throw InputError(
      fmt::format("{}: it exists and is not an empty folder, and a run never overwrites anything.",
                  folder.string()),
      "Choose another --out, or remove this one.");
}

void create_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (!error) error = check_writable(folder);
  if (error)
    throw InputError(fmt::format("{}: cannot be written: {}.", folder.string(), error.message()));
}

void save_run(const fs::path& folder, const Model& model, const std::vector<EpochRecord>& history) {
  const Description file =
      Description().with("format_version", kFormatVersion).with("model", model.description());
  model.weights().save(folder / kWeightsFile);
  write_file(folder / kMetricsFile, metrics_table(history));
  write_file(folder / kModelFile, file.to_json());  // last: it marks the run as whole
}

Model load_run(const fs::path& folder) {
  if (std::error_code error; !fs::exists(folder / kModelFile, error) && !error) {
    throw InputError(
        fmt::format("{}: not a run folder: it has no {}.", folder.string(), kModelFile),
        "Give the folder that `ingot train --out` wrote.");
  }
  Model model(read_description(folder / kModelFile), nn::Weights());
  model.weights().load(folder / kWeightsFile);
  return model;
}

void check_weights(const fs::path& folder, const Model& model, const Model::Examples& examples) {
  try {
    model.graph(model.weights().inference(), examples);
  } catch (const Error& error) {
    const std::string_view message = error.what();
    throw InputError(fmt::format("{}: it does not go with {}: {}", (folder / kWeightsFile).string(),
                                 kModelFile, message.substr(0, message.find('\n'))),
                     "Use the two files as one run wrote them.");
  }
}

}  // namespace ingot::tasks

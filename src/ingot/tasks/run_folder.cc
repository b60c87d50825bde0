#include "ingot/tasks/run_folder.h"

#include "ingot/base/format.h"
#include "ingot/base/log.h"
#include "ingot/base/system.h"
#include "ingot/tasks/pretrained/pretrained.h"
#include "ingot/train/checkpoint.h"

namespace ingot::tasks {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kFormatVersion = 3;

Description read_description(const fs::path& path) {
  const Description file = Description::read(path);
  const std::int64_t version = file.count("format_version");
  if (version > kFormatVersion) {
    throw InputError(fmt::format("{}: its format version is {}, and this Ingot reads up to {}.",
                                 path.string(), version, kFormatVersion),
                     "Use a newer Ingot.");
  }
  if (version < kFormatVersion) {
    throw InputError(fmt::format("{}: its format version is {}, which is from before any release.",
                                 path.string(), version),
                     "Train the model again.");
  }
  return file.part("model");
}

}  // namespace

bool is_unused(const fs::path& folder) {
  if (folder.empty()) throw InputError("The run's folder has an empty name.");
  std::error_code error;
  return !fs::exists(folder, error) ||
         (fs::is_directory(folder, error) && fs::is_empty(folder, error));
}

void check_unused(const fs::path& folder) {
  if (is_unused(folder)) return;
  throw InputError(
      fmt::format("{}: it exists and is not an empty folder, and a run never overwrites anything.",
                  folder.string()),
      "Choose another --out, or remove this one. To go on with a run there, add --resume.");
}

void create_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (!error) error = check_writable(folder);
  if (error)
    throw InputError(fmt::format("{}: cannot be written: {}.", folder.string(), error.message()));
}

void save_description(const fs::path& folder, const Model& model) {
  const Description file =
      Description().with("format_version", kFormatVersion).with("model", model.description());
  if (model.pretrained()) write_file(folder / kNetworkFile, model.pretrained()->skeleton());
  write_file(folder / kModelFile, file.to_json());
}

void save_run(const fs::path& folder, const Model& model) {
  save_description(folder, model);
  model.weights().save(folder / kWeightsFile);
}

Model load_unchecked_run(const fs::path& folder) {
  if (std::error_code error; !fs::exists(folder / kModelFile, error) && !error) {
    throw InputError(
        fmt::format("{}: not a run folder: it has no {}.", folder.string(), kModelFile),
        "Give the folder that `ingot train --out` wrote.");
  }
  const Description description = read_description(folder / kModelFile);
  const nn::Weights weights;
  if (fs::exists(folder / kWeightsFile) || !fs::exists(folder / kCheckpointFile)) {
    weights.load(folder / kWeightsFile);
  } else {
    weights.copy_from(weights_in_checkpoint(folder / kCheckpointFile));
    log_message(LogLevel::warning,
                fmt::format("{}: this run is not done, so its weights come from its checkpoint.",
                            folder.string()));
  }
  if (!description.has("pretrained")) return {description, weights};
  return {description, weights,
          std::make_shared<Pretrained>(folder / kNetworkFile,
                                       description.part("pretrained").text("checksum"), weights)};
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

Model load_run(const fs::path& folder) {
  Model model = load_unchecked_run(folder);
  check_weights(folder, model, model.blank());
  return model;
}

}  // namespace ingot::tasks

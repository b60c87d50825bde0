#include "ingot/tasks/storage/run_folder.h"

#include <algorithm>

#include "ingot/base/format.h"
#include "ingot/base/log.h"
#include "ingot/base/os/file_bytes.h"
#include "ingot/base/os/system.h"
#include "ingot/io/files.h"
#include "ingot/tasks/dataset/checksum.h"
#include "ingot/tasks/pretrained/pretrained.h"
#include "ingot/tasks/storage/run_lock.h"
#include "ingot/train/checkpoint.h"

namespace ingot::tasks {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kFormatVersion = 4;
/// It has no checksums.
constexpr std::int64_t kOldestFormatVersion = 3;
constexpr const char* kChecksumsEntry = "weights_checksums";

Config read_model_json(const fs::path& folder) {
  const fs::path path = folder / kModelFile;
  Config file = Config::read(path);
  const std::int64_t version = file.count("format_version");
  if (version > kFormatVersion) {
    throw InputError(fmt::format("{}: its format version is {}, and this Ingot reads up to {}.",
                                 path.string(), version, kFormatVersion),
                     "Use a newer Ingot.");
  }
  if (version < kOldestFormatVersion) {
    throw InputError(fmt::format("{}: its format version is {}, which is from before any release.",
                                 path.string(), version),
                     "Train the model again.");
  }
  return file;
}

/// Format 3 kept the model file's whole path, which describing it again leaves out.
Config model_in(const Config& file) {
  const Config model = file.part("model");
  if (file.count("format_version") > kOldestFormatVersion) return model;
  return model.with("network", ModelFile::from(model.part("network")).describe());
}

void compare_checksum(const fs::path& folder, const Config& file) {
  if (file.count("format_version") == kOldestFormatVersion) return;
  const fs::path path = folder / kWeightsFile;
  if (std::ranges::count(file.texts(kChecksumsEntry), checksum_text(map_file(path).all)) > 0)
    return;
  throw InputError(
      fmt::format("{}: it does not go with {}: by its checksum, it is damaged or another run's.",
                  path.string(), kModelFile),
      "Copy the run's folder again. To give a model other weights, load them into it and save it.");
}

void write_config(const fs::path& folder, const Pipeline& model, const Strings& checksums) {
  const Config file = Config()
                          .with("format_version", kFormatVersion)
                          .with(kChecksumsEntry, checksums)
                          .with("model", model.config());
  if (model.pretrained()) write_file(folder / kNetworkFile, model.pretrained()->skeleton());
  write_file(folder / kModelFile, file.to_json());
}

}  // namespace

bool is_unused(const fs::path& folder) {
  if (folder.empty()) throw InputError("The run's folder has an empty name.");
  std::error_code error;
  if (!fs::exists(folder, error)) return true;
  const fs::directory_iterator files(folder, error);
  return !error && std::all_of(begin(files), end(files),
                               [](const fs::path& file) { return file.filename() == kLockFile; });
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

void save_config(const fs::path& folder, const Pipeline& model) { write_config(folder, model, {}); }

void save_run(const fs::path& folder, const Pipeline& model) {
  const fs::path path = folder / kWeightsFile;
  const std::string weights = to_safetensors({model.weights().begin(), model.weights().end()});
  Strings checksums = {checksum_text(weights)};
  // Weights that are being replaced stay valid, in case of a crash between the two files.
  if (fs::exists(path)) checksums.push_back(checksum_text(map_file(path).all));
  checksums.erase(std::unique(checksums.begin(), checksums.end()), checksums.end());
  write_config(folder, model, checksums);
  write_file(path, weights);
}

Config read_config(const fs::path& folder) { return model_in(read_model_json(folder)); }

bool keeps_rare_tokens(const fs::path& folder) {
  return read_model_json(folder).count("format_version") == kOldestFormatVersion;
}

void check_checksum(const fs::path& folder) { compare_checksum(folder, read_model_json(folder)); }

Pipeline load_unchecked_run(const fs::path& folder) {
  if (std::error_code error; !fs::exists(folder / kModelFile, error) && !error) {
    throw InputError(
        fmt::format("{}: not a run folder: it has no {}.", folder.string(), kModelFile),
        "Give the folder that `ingot train --out` wrote.");
  }
  const Config file = read_model_json(folder);
  const Config config = model_in(file);
  const nn::Weights weights;
  if (fs::exists(folder / kWeightsFile) || !fs::exists(folder / kCheckpointFile)) {
    weights.load(folder / kWeightsFile);
    compare_checksum(folder, file);
  } else {
    weights.copy_from(weights_in_checkpoint(folder / kCheckpointFile));
    log_message(LogLevel::warning,
                fmt::format("{}: this run is not done, so its weights come from its checkpoint.",
                            folder.string()));
  }
  if (!config.has("pretrained")) return {config, weights};
  return {config, weights,
          std::make_shared<Pretrained>(folder / kNetworkFile,
                                       config.part("pretrained").text("checksum"), weights)};
}

void check_weights(const fs::path& folder, const Pipeline& model,
                   const Pipeline::Examples& examples) {
  try {
    model.graph(model.weights().inference(), examples);
  } catch (const Error& error) {
    throw InputError(fmt::format("{}: it does not go with {}: {}", (folder / kWeightsFile).string(),
                                 kModelFile, error.cause()),
                     "Use the two files as one run wrote them.");
  }
}

Pipeline load_run(const fs::path& folder) {
  Pipeline model = load_unchecked_run(folder);
  check_weights(folder, model, model.blank());
  return model;
}

}  // namespace ingot::tasks

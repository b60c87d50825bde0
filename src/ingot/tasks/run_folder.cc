#include "ingot/tasks/run_folder.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "ingot/base/format.h"
#include "ingot/base/system.h"

namespace ingot::tasks {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr int kFormatVersion = 1;
constexpr const char* kModelFile = "model.json";
constexpr const char* kWeightsFile = "weights.safetensors";
constexpr const char* kMetricsFile = "metrics.csv";

std::string metrics_table(const std::vector<EpochRecord>& history) {
  std::string table = "epoch,step,loss,validation_loss,validation_accuracy\n";
  for (const auto& [epoch, step, loss, validation] : history) {
    table += fmt::format("{},{},{:.6g},", epoch, step, loss);
    table += validation.examples > 0
                 ? fmt::format("{:.6g},{:.6g}\n", validation.loss, validation.accuracy)
                 : ",\n";
  }
  return table;
}

ClassifierSpec read_spec(const fs::path& path) {
  const auto damaged = [&](std::string_view cause) {
    return InputError(fmt::format("{}: not a valid model description: {}.", path.string(), cause));
  };
  ClassifierSpec spec;
  try {
    const Json model = Json::parse(read_file(path));
    if (const int version = model.at("format_version"); version != kFormatVersion) {
      throw InputError(fmt::format("{}: its format version is {}, and this Ingot reads version {}.",
                                   path.string(), version, kFormatVersion),
                       "Use a newer Ingot.");
    }
    const Json& input = model.at("input");
    spec = {input.at("shape"), input.at("mean"), input.at("stddev"), model.at("hidden"),
            model.at("classes")};
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();  // "[json.exception.kind] cause"
    throw damaged(printable(what.substr(what.find(' ') + 1)));
  }
  double features = 1;
  for (const std::int64_t size : spec.input_shape)
    features *= size > 0 ? static_cast<double>(size) : HUGE_VAL;
  if (spec.input_shape.empty() || features > 0x1p53 || spec.stddev <= 0)
    throw damaged("its input is impossible");
  return spec;
}

/// Checked before any layer is built, so that the description cannot ask for more than the file
/// has.
void check_layers(const Run& run, const fs::path& folder) {
  Dim inputs = product({run.spec.input_shape.begin(), run.spec.input_shape.end()});
  for (std::size_t i = 0; i <= run.spec.hidden.size(); ++i) {
    const bool last = i == run.spec.hidden.size();
    const Dim outputs = last ? run.spec.classes : run.spec.hidden[i];
    const std::string layer = layer_name(run.spec, i);
    for (const auto& [name, shape] :
         {std::pair(layer + ".weight", Shape{outputs, inputs}), {layer + ".bias", {outputs}}}) {
      if (run.weights.contains(name) && run.weights[name].shape() == shape &&
          run.weights[name].dtype() == float32 && outputs != 0) {
        continue;
      }
      throw InputError(fmt::format("{}: it has no float32{} named '{}', which {} calls for.",
                                   (folder / kWeightsFile).string(), shape, name, kModelFile),
                       "The two files belong to different runs.");
    }
    inputs = outputs;
  }
}

}  // namespace

void check_unused(const fs::path& folder) {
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

void save_run(const fs::path& folder, const Run& run, const std::vector<EpochRecord>& history) {
  const ClassifierSpec& spec = run.spec;
  const Json model = {
      {"format_version", kFormatVersion},
      {"task", "classify"},
      {"input", {{"shape", spec.input_shape}, {"mean", spec.mean}, {"stddev", spec.stddev}}},
      {"hidden", spec.hidden},
      {"classes", spec.classes},
  };
  run.weights.save(folder / kWeightsFile);
  write_file(folder / kMetricsFile, metrics_table(history));
  write_file(folder / kModelFile, model.dump(2) + '\n');  // last: it marks the run as whole
}

Run load_run(const fs::path& folder) {
  if (std::error_code error; !fs::exists(folder / kModelFile, error) && !error) {
    throw InputError(
        fmt::format("{}: not a run folder: it has no {}.", folder.string(), kModelFile),
        "Give the folder that `ingot train --out` wrote.");
  }
  Run run{read_spec(folder / kModelFile), nn::Weights()};
  run.weights.load(folder / kWeightsFile);
  check_layers(run, folder);
  return run;
}

}  // namespace ingot::tasks

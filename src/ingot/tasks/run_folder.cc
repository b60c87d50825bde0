#include "ingot/tasks/run_folder.h"

#include <nlohmann/json.hpp>

#include "ingot/base/format.h"
#include "ingot/base/system.h"
#include "ingot/graph/node.h"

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

/// The fields of model.json, by their JSON pointers.
class Description {
 public:
  explicit Description(fs::path path)
      : path_(std::move(path)),
        json_(Json::parse(read_file(path_), nullptr, /*allow_exceptions=*/false)) {
    if (!json_.is_object()) reject("it is not a JSON object in UTF-8");
  }

  double number(const std::string& name) const { return field(name, &Json::is_number, "a number"); }

  std::int64_t count(const std::string& name) const {
    const std::int64_t value = field(name, &Json::is_number_unsigned, "a whole number");
    if (value < 1) reject(name + " should be at least 1");
    return value;
  }

  std::vector<std::int64_t> counts(const std::string& name) const {
    std::vector<std::int64_t> values(field(name, &Json::is_array, "a list").size());
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = count(fmt::format("{}/{}", name, i));
    return values;
  }

  [[noreturn]] void reject(std::string_view cause) const {
    throw InputError(fmt::format("{}: not a valid model description: {}.", path_.string(), cause));
  }

 private:
  const Json& field(const std::string& name, bool (Json::*is_right)() const noexcept,
                    std::string_view expected) const {
    const Json::json_pointer pointer(name);
    if (!json_.contains(pointer) || !(json_[pointer].*is_right)())
      reject(fmt::format("{} should be {}", name, expected));
    return json_[pointer];
  }

  fs::path path_;
  Json json_;
};

ClassifierSpec read_spec(const fs::path& path) {
  const Description model(path);
  if (const std::int64_t version = model.count("/format_version"); version != kFormatVersion) {
    throw InputError(fmt::format("{}: its format version is {}, and this Ingot reads version {}.",
                                 path.string(), version, kFormatVersion),
                     "Use a newer Ingot.");
  }
  ClassifierSpec spec{model.counts("/input/shape"), model.number("/input/mean"),
                      model.number("/input/stddev"), model.counts("/hidden"),
                      model.count("/classes")};
  double features = 1;
  for (const std::int64_t size : spec.input_shape) features *= static_cast<double>(size);
  if (spec.input_shape.empty() || features > 0x1p53)
    model.reject("/input/shape is empty or impossibly large");
  if (spec.stddev <= 0) model.reject("/input/stddev should be above 0");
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
      const std::string wanted = to_string(Type{float32, shape});
      const std::string found =
          run.weights.contains(name) ? to_string(type_of(run.weights[name])) : "missing";
      if (found == wanted) continue;
      throw InputError(
          fmt::format("{}: '{}' is {}, but {} calls for {}.", (folder / kWeightsFile).string(),
                      name, found, kModelFile, wanted),
          "Use the two files as one run wrote them.");
    }
    inputs = outputs;
  }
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

#pragma once

// The commands. Results go to standard output, and everything else to standard error.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "ingot/tasks/inference.h"
#include "ingot/tasks/inspection.h"
#include "ingot/tasks/trained_model.h"
#include "ingot/tasks/training.h"

namespace ingot::cli {

struct GenerationSettings {
  std::filesystem::path run;
  std::string prompt;
  GenerateOptions writing;
  Device device;
};

struct BenchSettings {
  std::vector<std::string> workloads;
  std::string set = "standard";
  double seconds = 2;
  bool list = false;
  bool one_bit = false;
  bool profile = false;
  std::optional<std::filesystem::path> replay;
  Device device;
};

void train(const tasks::TrainSettings& settings, bool json);
void eval(const tasks::InferenceSettings& settings, bool json);
void predict(const tasks::InferenceSettings& settings, const tasks::Strings& keep);
void generate(const GenerationSettings& settings);
void export_onnx(const std::filesystem::path& run, const std::filesystem::path& file);
void inspect(const tasks::InspectSettings& settings, bool json);
void bench(const BenchSettings& settings, bool json);
void list_devices(bool json);

}  // namespace ingot::cli

#pragma once

// What `ingot inspect` shows of a model.

#include <filesystem>
#include <optional>

#include "ingot/tasks/model/pipeline.h"

namespace ingot::tasks {

struct Inspection {
  /// As `Pipeline::summary` gives them.
  Notes summary;
  Trace layers;
  std::int64_t parameters = 0;
  /// Of all weights, running statistics among them.
  std::int64_t weight_bytes = 0;
  std::int64_t optimizer_bytes = 0;
  /// What a training step needs besides, for a batch of `batch` examples, with `steps` steps in
  /// each sequence if there are any.
  std::int64_t step_bytes = 0;
  std::int64_t batch = 0;
  std::optional<std::int64_t> steps;
};

Inspection inspect(const Pipeline& model);

struct InspectSettings {
  /// A run folder, a model file, an ONNX file, a file of tensors or a preset.
  std::string subject;
  /// The data from which a model file's sizes follow. Without it, a file gets a typical input, and
  /// a preset is given as its text.
  std::optional<std::filesystem::path> data;
  ReadOptions read;
};

/// The text that the command prints, or with `json` one JSON object and a newline.
std::string inspect(const InspectSettings& settings, bool json = false);

}  // namespace ingot::tasks

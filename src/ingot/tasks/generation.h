#pragma once

#include <filesystem>
#include <string>

#include "ingot/runtime/function.h"

namespace ingot::tasks {

class Model;

struct GenerationSettings {
  /// The folder of a run with the task "language".
  std::filesystem::path run;
  /// In UTF-8. If it is empty, the text starts as after a line's end.
  std::string prompt;
  /// In characters.
  std::int64_t length = 500;
  /// As in `nn::SampleOptions`.
  double temperature = 0.8;
  std::int64_t top_k = 0;
  std::uint64_t seed = 0;
  CompileOptions device;
};

/// What the run's model writes after the prompt.
std::string generate_text(const GenerationSettings& settings);
/// The same for a model in memory, in place of the settings' run.
std::string generate_text(const Model& model, const GenerationSettings& settings);

}  // namespace ingot::tasks

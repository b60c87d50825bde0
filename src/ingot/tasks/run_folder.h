#pragma once

// A run folder holds model.json, weights.safetensors and metrics.csv. docs/formats.md describes it.

#include <filesystem>
#include <vector>

#include "ingot/tasks/scoring.h"

namespace ingot::tasks {

struct EpochRecord {
  std::int64_t epoch;
  std::int64_t step;
  double loss;
  Scores validation;  // with no examples, if none were held out
};

/// Throws an `InputError` if there is anything in `folder` that a new run could overwrite.
void check_unused(const std::filesystem::path& folder);
/// Throws an `InputError` if the folder cannot be made or written to.
void create_folder(const std::filesystem::path& folder);

void save_run(const std::filesystem::path& folder, const Model& model,
              const std::vector<EpochRecord>& history);
Model load_run(const std::filesystem::path& folder);

/// Throws an `InputError` unless the loaded weights are those that the description calls for.
/// Nothing is allocated for a layer that the file lacks.
void check_weights(const std::filesystem::path& folder, const Model& model,
                   const Model::Examples& examples);

}  // namespace ingot::tasks

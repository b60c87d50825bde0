#pragma once

// The folder that a run leaves, and a model is loaded from. docs/command/formats.md describes it.

#include <filesystem>

#include "ingot/tasks/model/pipeline.h"

namespace ingot::tasks {

// Its files, besides `kModelFile`.
inline constexpr const char* kNetworkFile = "network.onnx";
inline constexpr const char* kWeightsFile = "weights.safetensors";
inline constexpr const char* kCheckpointFile = "checkpoint.safetensors";
inline constexpr const char* kTrainingFile = "training.json";
inline constexpr const char* kMetricsFile = "metrics.csv";
inline constexpr const char* kReportFile = "report.html";

/// Throws an `InputError` if there is anything in `folder` that a new run could overwrite.
void check_unused(const std::filesystem::path& folder);
bool is_unused(const std::filesystem::path& folder);
/// Throws an `InputError` if the folder cannot be made or written to.
void create_folder(const std::filesystem::path& folder);

/// Writes the config, and the graph of a pretrained network, as a run does when it starts.
void save_config(const std::filesystem::path& folder, const Pipeline& model);
/// Writes the config, and then the weights, which mark a run as done.
void save_run(const std::filesystem::path& folder, const Pipeline& model);

/// The stored model's config, without loading its weights.
Config read_config(const std::filesystem::path& folder);
/// Whether the run has format version 3, whose vocabularies keep every token of the training rows.
bool keeps_rare_tokens(const std::filesystem::path& folder);
/// Throws an `InputError` unless the weights' file is the one that the run wrote.
void check_checksum(const std::filesystem::path& folder);

/// A run that is not done gives the weights of its checkpoint, with a warning.
Pipeline load_run(const std::filesystem::path& folder);
/// The same, for a caller that will `check_weights` on its own examples.
Pipeline load_unchecked_run(const std::filesystem::path& folder);

/// Throws an `InputError` unless the loaded weights are those that the config calls for.
/// Nothing is allocated for a layer that the file lacks.
void check_weights(const std::filesystem::path& folder, const Pipeline& model,
                   const Pipeline::Examples& examples);

}  // namespace ingot::tasks

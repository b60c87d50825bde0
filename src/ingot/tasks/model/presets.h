#pragma once

// The model files that come with Ingot: those in the folder presets/, embedded at build time.

#include "ingot/tasks/model/model_file.h"

namespace ingot::tasks {

Strings preset_names();
/// The preset that a run uses when --model is not given.
std::string preset_for(const Records& records, const Task::Kind& task);

/// What --model names: a preset; or the path of a model file or an ONNX file, with a dot or a
/// slash. Anything else is an `InputError` that lists the presets.
ModelFile model_file_named(std::string_view name);
bool names_onnx(std::string_view name);

}  // namespace ingot::tasks

#pragma once

// `ingot export`: a model as an ONNX file, with all that is needed to feed it and read its answers.

#include <filesystem>

namespace ingot::tasks {

class Pipeline;

void export_model(const Pipeline& model, const std::filesystem::path& file);

}  // namespace ingot::tasks

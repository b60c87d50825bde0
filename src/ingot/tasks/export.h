#pragma once

// `ingot export`: a model as an ONNX file, with all that is needed to feed it and read its answers.

#include <filesystem>

namespace ingot::tasks {

class Model;

void export_model(const Model& model, const std::filesystem::path& file);

}  // namespace ingot::tasks

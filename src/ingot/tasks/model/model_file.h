#pragma once

// A network and how it is trained, in TOML. docs/command/model-files.md describes the format.

#include <filesystem>
#include <string>
#include <string_view>

#include "ingot/tasks/model/recipe.h"
#include "ingot/tasks/network/network.h"
#include "ingot/tasks/pretrained/options.h"

namespace ingot::tasks {

struct ModelFile {
  /// Throws an `InputError` with `name`, the line, and the valid word nearest to a misspelt one.
  static ModelFile parse(std::string text, std::string name);
  static ModelFile read(const std::filesystem::path& path);
  /// The default model file for fine-tuning this ONNX file.
  static ModelFile around(const std::filesystem::path& onnx);
  /// `describe` gives the form that a run stores, and `from` reads it back.
  static ModelFile from(const Config& settings);
  Config describe() const;
  /// `options`, completed so that training data is read as this file needs it.
  ReadOptions read_options(ReadOptions options) const;

  /// The preset's name or the file's, for messages.
  std::string name;
  /// As it was written. This is what a run keeps.
  std::string text;

  /// The width of embeddings, for the inputs that need them.
  std::int64_t embedding = 64;
  /// What the table [input] asks of the encoders: any of "height", "width" and "context".
  Config input;
  /// The network that comes before the layers, if there is one. A run has its own copy.
  std::filesystem::path onnx;
  PretrainedOptions pretrained;
  Network network;
  Recipe recipe;
};

}  // namespace ingot::tasks

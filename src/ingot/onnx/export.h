#pragma once

// From a graph to an ONNX file.

#include <filesystem>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "ingot/graph/tensor.h"

namespace ingot::onnx {

using NamedOutputs = std::vector<std::pair<std::string, Tensor>>;

struct SaveOptions {
  /// Stored in the file, for whoever loads it.
  std::map<std::string, std::string> metadata;
};

/// Writes the function that `compile(inputs, outputs)` would run, with each variable at its current
/// value. Named dimensions become dynamic axes. Assertions and the checks of sizes are left out. If
/// ONNX cannot express some of the ops, it throws an error that lists them, and writes nothing.
void save(const std::filesystem::path& path, const Tensors& inputs, const NamedOutputs& outputs,
          const SaveOptions& options = {});

}  // namespace ingot::onnx

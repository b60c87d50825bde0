#pragma once

// What `ingot inspect` finds in an ONNX file.

#include <filesystem>
#include <map>

#include "ingot/onnx/format.h"
#include "ingot/tasks/config/config.h"

namespace ingot::tasks {

struct OnnxContents {
  struct Parameter {
    /// As --freeze has it.
    std::string name;
    Shape shape;
    /// The operator of the first node that reads it, and that node's output.
    std::string op;
    std::string value;
  };

  std::vector<onnx::format::Value> inputs;
  std::vector<onnx::format::Value> outputs;
  /// How many nodes have each.
  std::map<std::string, std::int64_t> operators;
  /// In the order of their use.
  std::vector<Parameter> parameters;
  /// The value that a new head would read.
  std::string features;
  /// Why Ingot cannot run the model, if it cannot. There are then no parameters or features.
  std::string refusal;
};

OnnxContents contents_of(const std::filesystem::path& path);

}  // namespace ingot::tasks

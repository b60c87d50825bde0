#pragma once

// Exporters rename the weights that they transpose or fold. This gives them their layers' names.

#include <map>
#include <string>

#include "ingot/onnx/format.h"

namespace ingot::tasks {

/// Puts the weights in the order of their first use. Those that PyTorch left with names such as
/// "onnx::Conv_193" or "val_0" get their layer's again, as in "layer1.0.conv1.weight". Returns what
/// the file called each that was renamed.
std::map<std::string, std::string> tidy_weights(onnx::format::Graph& graph);

}  // namespace ingot::tasks

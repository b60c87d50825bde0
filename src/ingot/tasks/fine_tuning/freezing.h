#pragma once

#include "ingot/onnx/model.h"
#include "ingot/optim/options.h"
#include "ingot/tasks/model/pipeline.h"

namespace ingot::tasks {

/// `model`, on the same weights, with just those frozen that `patterns` name.
/// docs/command/fine-tuning.md has their forms. A pattern that names nothing is an `InputError`.
Pipeline with_frozen(const Pipeline& model, const Strings& patterns);

/// The same for an ONNX model that is trained as it stands, whose head is its last linear layer.
/// Its weights go by the names that `ingot inspect` prints, and by the file's own.
std::vector<optim::Group> frozen_groups(const onnx::Model& model, const Strings& patterns);

}  // namespace ingot::tasks

#pragma once

#include "ingot/tasks/model.h"

namespace ingot::tasks {

/// `model`, on the same weights, with just those frozen that `patterns` name. docs/fine-tuning.md
/// has their forms. A pattern that names nothing is an `InputError`.
Model with_frozen(const Model& model, const Strings& patterns);

}  // namespace ingot::tasks

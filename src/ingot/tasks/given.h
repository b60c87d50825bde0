#pragma once

#include "ingot/tasks/model/example.h"
#include "ingot/tasks/model/pipeline.h"

namespace ingot::tasks {

/// As `Pipeline::encode`, for at least one example in memory. There is a target for each, unless
/// they are for a prediction. `caller` stands for the file in messages.
Pipeline::Examples encode_examples(const Pipeline& model, std::span<const Example> examples,
                                   std::span<const Value> targets, Purpose purpose,
                                   const std::string& caller);

}  // namespace ingot::tasks

#pragma once

// A model's training step, and two ways to examine it.

#include "ingot/runtime/gradient_check.h"
#include "ingot/tasks/model/pipeline.h"
#include "ingot/train/training_step.h"

namespace ingot::tasks {

/// For batches of examples like these, in a run of `steps` steps.
TrainingStep compile_step(const Pipeline& model, const Pipeline::Examples& examples,
                          const Recipe& recipe, std::int64_t steps, const Device& device);

/// The gradient of the training loss beside finite differences, on the first few examples.
GradientReport check_model_gradients(const Pipeline& model, const Pipeline::Examples& examples,
                                     const Recipe& recipe);

/// A table of the kernels' times in some training steps. They are taken on a copy of the weights.
std::string profile_steps(const Pipeline& model, const Pipeline::Examples& examples,
                          const Recipe& recipe, const Device& device);

}  // namespace ingot::tasks

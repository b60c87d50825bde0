#pragma once

// A setting that would have no effect is a mistake, and so an `InputError`.

#include "ingot/tasks/run/job.h"

namespace ingot::tasks {

/// With --init the inputs are the earlier run's. Flags may repeat that, but cannot change it.
void check_same_inputs(const ReadOptions& options, const Pipeline& earlier);

/// Checks the flags and a user's model file. Presets are exempt, since they are meant for any data.
void check_effects(const Job& job, const TrainSettings& settings);

}  // namespace ingot::tasks

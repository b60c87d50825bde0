#pragma once

// A setting that would have no effect is a mistake, and so an `InputError`.

#include "ingot/tasks/run/job.h"

namespace ingot::tasks {

/// With --init the inputs are the earlier run's. Flags may repeat that, but cannot change it.
void check_same_inputs(const ReadOptions& options, const Pipeline& earlier);

/// Of the flags and of a model file. A preset's settings are meant for any data.
void check_effects(const Job& job, const TrainSettings& settings);

}  // namespace ingot::tasks

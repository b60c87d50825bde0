#pragma once

// training.json: what a run was started with, and so what --resume must be given again.

#include "ingot/tasks/run/job.h"

namespace ingot::tasks {

/// The settings in the checkpoint to resume, if there is one. Rank 0 reads them for all ranks.
Checkpoint::Settings settings_to_resume(const TrainSettings& settings);

/// The stored model, if the run to resume has a training.json of version 1. Its preprocessing was
/// learned by other rules, so learning it again would not fit the checkpoint.
std::optional<Pipeline> model_of_older_run(const TrainSettings& settings);

/// Throws an `InputError` on a rank whose data or settings are not those of rank 0.
void check_ranks_consistent(const Job& job, const TrainSettings& settings);

/// Readies a locked folder for the job. A run that has saved anything there must have had the same
/// data and settings: otherwise this throws an `InputError` with the difference, and writes
/// nothing.
void begin_or_resume(const Job& job, const TrainSettings& settings);

/// Where a run that is already done ended. The history is empty if its checkpoint was deleted.
FitState finished_state(const Job& job, const TrainSettings& settings);

}  // namespace ingot::tasks

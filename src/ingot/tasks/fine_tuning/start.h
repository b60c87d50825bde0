#pragma once

// The model that a run starts from: a new one, one from an ONNX file, or that of an earlier run.

#include "ingot/tasks/model/pipeline.h"

namespace ingot::tasks {

struct Start {
  Pipeline model;
  /// What was kept, and what is new.
  Notes notes;
};

/// The model that `file` describes, for `records`. Its preprocessing learns from `rows`.
Start start_from(const ModelFile& file, const Records& records, const RowIds& rows,
                 const Format& format, const Task::Kind& task, std::uint64_t seed);

/// A model for `records`, which `earlier.read` gave, with the preprocessing, the network and a copy
/// of the weights of `earlier`. If the task, the target or the classes are new, so is the head,
/// and its task learns from `rows`.
Start continue_from(const Pipeline& earlier, const Records& records, const RowIds& rows,
                    const Task::Kind& task, std::uint64_t seed);

/// What `start_from` gave the run that stored this model, but for the values of the weights.
/// `freeze` is the flag's.
Start start_again(const Pipeline& stored, const Strings& freeze, std::uint64_t seed);

}  // namespace ingot::tasks

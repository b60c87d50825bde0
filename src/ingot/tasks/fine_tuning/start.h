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

/// Repeats the `start_from` of the run that stored this model, for a resume whose weights come from
/// a checkpoint. `freeze` is the value of --freeze.
Start start_again(const Pipeline& stored, const Strings& freeze, std::uint64_t seed);

/// A model for `records` around the network that `file` names, with a head that is new or has the
/// weights of that network's own.
Start adopt(const Records& records, const RowIds& rows, const Format& format,
            const Task::Kind& task, const ModelFile& file, std::uint64_t seed);

/// Runs of format version 3 stored values that only one row had. --init must not pass those on.
/// So this returns `earlier` with placeholders for its rarest tokens, unless the training `rows`
/// share them, and with the edges of its bins rounded. The weights stay as they are.
Pipeline without_rare_tokens(const Pipeline& earlier, const Records& records, const RowIds& rows);

}  // namespace ingot::tasks

#pragma once

// Starting a run from an ONNX file.

#include "ingot/tasks/fine_tuning/start.h"

namespace ingot::tasks {

/// A model for `records` around the network that `file` names, with a head that is new or has the
/// weights of that network's own.
Start adopt(const Records& records, const RowIds& rows, const Format& format,
            const Task::Kind& task, const ModelFile& file, std::uint64_t seed);

}  // namespace ingot::tasks

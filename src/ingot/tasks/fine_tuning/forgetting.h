#pragma once

// Runs of format version 3 stored values that only one row had. --init must not pass those on.

#include "ingot/tasks/model/pipeline.h"

namespace ingot::tasks {

/// `earlier` with placeholders for its rarest tokens, unless the training `rows` share them, and
/// with the edges of its bins rounded. The weights stay as they are.
Pipeline without_rare_tokens(const Pipeline& earlier, const Records& records, const RowIds& rows);

}  // namespace ingot::tasks

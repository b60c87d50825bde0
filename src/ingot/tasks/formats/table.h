#pragma once

#include "ingot/data/table.h"
#include "ingot/tasks/records.h"

namespace ingot::tasks {

/// What the options tell of a table's header.
HeaderOptions header_options(const ReadOptions& options);

}  // namespace ingot::tasks

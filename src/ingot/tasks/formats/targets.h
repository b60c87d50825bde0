#pragma once

#include "ingot/tasks/records.h"

namespace ingot::tasks {

/// Makes a column's cells the targets of the records, whose inputs are there already, and settles
/// the task: `options.task`, or else regress for numbers, unless they are a few whole ones. Amounts
/// become plain numbers. Labels that differ only as a `category_key` allows become one.
void set_targets(const Field& column, const ReadOptions& options, Records& records);

}  // namespace ingot::tasks

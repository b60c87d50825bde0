#pragma once

#include "ingot/tasks/parts/records.h"

namespace ingot::tasks {

/// Makes a column's cells the targets of the records, whose inputs are there already. Amounts
/// become plain numbers, and labels classes. An empty `task` is settled by the cells and the
/// column's name; whole numbers that could as well be classes as amounts are an `InputError`.
void set_targets(const Field& column, std::string_view task, const Source& source,
                 Records& records);

}  // namespace ingot::tasks

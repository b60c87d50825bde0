#pragma once

#include "ingot/tasks/records.h"

namespace ingot::tasks {

/// Makes a column's cells the targets of the records, whose inputs are there already. Amounts
/// become plain numbers, and labels classes. An empty `task` is settled by the cells and the
/// column's name; whole numbers that could as well be classes as amounts are an `InputError`.
void set_targets(const Field& column, std::string_view task, const Source& source,
                 Records& records);

/// The cells among `labels` that would mean "no value" elsewhere, but are spelled like the others:
/// NA among the continents EU and AS, or ? among other marks.
Strings labels_like_gaps(const Strings& labels);

}  // namespace ingot::tasks

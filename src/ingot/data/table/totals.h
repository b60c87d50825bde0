#pragma once

// The rows in which a spreadsheet sums up its other rows.

#include <span>

#include "ingot/data/table/csv.h"

namespace ingot {

/// The lines of those among a table's `rows`, which are without its header. They hold a label and
/// otherwise only numbers. A label such as "Total" is not enough, since it may be a name: the row
/// must also have a gap, or a column's sum. With both, the last row needs no such label.
std::vector<std::int64_t> lines_of_totals(std::span<const CsvRow> rows);

}  // namespace ingot

#pragma once

// The rows in which a spreadsheet sums up its other rows.

#include <span>

#include "ingot/data/table/csv.h"

namespace ingot {

/// The line numbers of the `rows` (without the header) that are totals. Such a row has one label
/// and otherwise only numbers. "Total" alone may be a name, so the row also needs an empty cell or
/// a column's sum. The last row counts under any label if it has both.
std::vector<std::int64_t> lines_of_totals(std::span<const CsvRow> rows);

}  // namespace ingot

#pragma once

// A CSV or TSV file as people save it, with whatever stands above, between and below its rows.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ingot/data/text_file.h"

namespace ingot {

struct TableColumn {
  /// One that has none is called "column3", by its place.
  std::string name;
  std::vector<std::string> cells;
};

struct Table {
  std::vector<TableColumn> columns;
  /// Where each row starts, from 1.
  std::vector<std::int64_t> lines;
  /// 0 if there is one column.
  char separator = 0;
};

struct HeaderOptions {
  /// The line with the columns' names, or 0 if there is none.
  std::optional<std::int64_t> line;
  /// Names by which the header can be told from the rows above it.
  std::vector<std::string> expected;
};

/// What becomes of a row whose cells are all empty, such as `,,`. A blank line is such a row only
/// within a table of one column.
enum class EmptyRows : std::uint8_t { drop, keep };

/// Finds the separator (a comma, semicolon, tab or bar) and the header. Titles, empty rows, repeats
/// of the header and rows of totals are left out, and one message in the log counts them.
Table read_table(const TextFile& file, const HeaderOptions& header = {},
                 EmptyRows empty = EmptyRows::drop);

}  // namespace ingot

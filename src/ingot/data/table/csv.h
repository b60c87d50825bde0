#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ingot/data/text/text_file.h"

namespace ingot {

struct CsvRow {
  std::vector<std::string> cells;
  /// Where it starts, from 1.
  std::int64_t line = 0;

  bool is_empty() const;
};

struct CsvOptions {
  /// By default, the first comma, semicolon or tab in the file. With 0, a row is one cell.
  std::optional<char> separator;
  /// Whether quotes enclose cells, as in RFC 4180, or are text.
  bool quoted = true;
  /// Whether a quote out of place is an error.
  bool strict = true;
  /// Where to start, and how many lines to read at most.
  std::int64_t first_line = 1;
  std::int64_t lines = INT64_MAX;
  /// Whether to keep the rows that hold nothing. That of a blank line has no cells.
  bool empty_rows = false;
};

/// Spaces around a cell are dropped, unless they are in its quotes.
std::vector<CsvRow> read_csv(const TextFile& file, const CsvOptions& options = {});

/// One row, with commas, quotes where they are needed, and a newline.
std::string csv_row(std::span<const std::string> cells);

/// The words of a list with commas between them, as a flag has it: a row of CSV.
std::vector<std::string> split_list(std::string_view text);

}  // namespace ingot

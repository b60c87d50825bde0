#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "ingot/data/text_file.h"

namespace ingot {

struct CsvRow {
  std::vector<std::string> cells;
  /// Where it starts, from 1.
  std::int64_t line = 0;
};

/// The rows that hold anything. Cells are separated by the first comma, semicolon or tab in the
/// file, and quoted as in RFC 4180; spaces around them are dropped.
std::vector<CsvRow> read_csv(const TextFile& file);

/// One row, with commas, quotes where they are needed, and a newline.
std::string csv_row(std::span<const std::string> cells);

}  // namespace ingot

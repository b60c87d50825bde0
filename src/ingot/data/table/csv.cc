#include "ingot/data/table/csv.h"

#include <csv.h>

#include <algorithm>

#include "ingot/base/format.h"
#include "ingot/base/interrupt.h"

namespace ingot {
namespace {

constexpr std::size_t kMostCells = 100'000;

char first_separator(std::string_view line) {
  const std::size_t at = line.find_first_of(",;\t");
  return at == line.npos ? ',' : line[at];
}

class Parser {
 public:
  Parser(const TextFile& file, const CsvOptions& options)
      : file_(file), options_(options), line_(options.first_line - 1), row_{.line = line_ + 1} {
    csv_init(&parser_, CSV_REPALL_NL | (options.strict ? CSV_STRICT | CSV_STRICT_FINI : 0));
    // A file of text holds no zero byte.
    csv_set_delim(&parser_, options.separator.value_or(first_separator(file.first_line())));
    if (!options.quoted) csv_set_quote(&parser_, 0);
    csv_set_blk_size(&parser_, 1 << 16);  // a cell's buffer grows by this, and not by a factor
  }
  Parser(const Parser&) = delete;
  Parser& operator=(const Parser&) = delete;
  ~Parser() { csv_free(&parser_); }

  /// libcsv counts no lines, so it gets them one at a time.
  std::vector<CsvRow> parse() {
    for (std::int64_t left = options_.lines; left > 0 && line_ < std::ssize(file_.lines());
         --left) {
      check_interrupt();
      const std::string text = file_.lines()[line_++] + '\n';
      if (csv_parse(&parser_, text.data(), text.size(), end_cell, end_row, this) != text.size())
        reject("a quote stands within a cell, or one that opens a cell is not closed");
      if (row_.cells.size() > kMostCells)
        file_.reject(row_.line,
                     fmt::format("a row may have {} cells, and this has more", kMostCells));
    }
    if (csv_fini(&parser_, end_cell, end_row, this) != 0) reject("a quoted cell is never closed");
    return std::move(rows_);
  }

 private:
  static void end_cell(void* text, std::size_t size, void* self) noexcept {
    std::vector<std::string>& cells = static_cast<Parser*>(self)->row_.cells;
    if (cells.size() <= kMostCells)
      cells.emplace_back(std::string_view(static_cast<const char*>(text), size));
  }

  static void end_row(int, void* self) noexcept {
    Parser& parser = *static_cast<Parser*>(self);
    if (parser.row_.cells.size() > kMostCells) return;  // no exception may pass through libcsv
    if (parser.options_.empty_rows || !parser.row_.is_empty())
      parser.rows_.push_back(std::move(parser.row_));
    parser.row_ = {.line = parser.line_ + 1};
  }

  [[noreturn]] void reject(std::string_view cause) const {
    file_.reject(row_.line, cause, "Put the whole cell in quotes, and double each quote in it.");
  }

  const TextFile& file_;
  CsvOptions options_;
  csv_parser parser_{};
  std::int64_t line_;
  CsvRow row_;
  std::vector<CsvRow> rows_;
};

}  // namespace

bool CsvRow::is_empty() const { return std::ranges::all_of(cells, &std::string::empty); }

std::vector<CsvRow> read_csv(const TextFile& file, const CsvOptions& options) {
  return Parser(file, options).parse();
}

std::string csv_row(std::span<const std::string> cells) {
  const auto spell = [&](const std::string& cell) {
    // A row of one empty cell would look like no row.
    const bool plain = cell.empty()
                           ? cells.size() > 1
                           : cell.find_first_of(",\"\r\n") == cell.npos && trim(cell) == cell;
    if (plain) return cell;
    std::string quoted(csv_write(nullptr, 0, cell.data(), cell.size()), '\0');
    csv_write(quoted.data(), quoted.size(), cell.data(), cell.size());
    return quoted;
  };
  return join(cells, ",", spell) + '\n';
}

std::vector<std::string> split_list(std::string_view text) {
  std::vector<std::string> words;
  for (const CsvRow& row : read_csv({"a list", text, "UTF-8"}, {.separator = ',', .strict = false}))
    words.insert(words.end(), row.cells.begin(), row.cells.end());
  return words;
}

}  // namespace ingot

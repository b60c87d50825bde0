#include "ingot/data/csv.h"

#include <csv.h>

#include <algorithm>

#include "ingot/base/format.h"

namespace ingot {
namespace {

class Parser {
 public:
  explicit Parser(const TextFile& file) : file_(file) {
    csv_init(&parser_, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
    const std::string_view first = file.first_line();
    if (const std::size_t at = first.find_first_of(",;\t"); at != first.npos)
      csv_set_delim(&parser_, first[at]);
  }
  Parser(const Parser&) = delete;
  Parser& operator=(const Parser&) = delete;
  ~Parser() { csv_free(&parser_); }

  /// libcsv counts no lines, so it gets them one at a time.
  std::vector<CsvRow> parse() {
    for (const std::string& line : file_.lines()) {
      ++line_;
      const std::string text = line + '\n';
      if (csv_parse(&parser_, text.data(), text.size(), end_cell, end_row, this) != text.size())
        reject("a quote stands within a cell, or one that opens a cell is not closed");
    }
    if (csv_fini(&parser_, end_cell, end_row, this) != 0) reject("a quoted cell is never closed");
    return std::move(rows_);
  }

 private:
  static void end_cell(void* text, std::size_t size, void* self) noexcept {
    static_cast<Parser*>(self)->row_.cells.emplace_back(
        std::string_view(static_cast<const char*>(text), size));
  }

  static void end_row(int, void* self) noexcept {
    Parser& parser = *static_cast<Parser*>(self);
    if (!std::ranges::all_of(parser.row_.cells, &std::string::empty))
      parser.rows_.push_back(std::move(parser.row_));
    parser.row_ = {.line = parser.line_ + 1};
  }

  [[noreturn]] void reject(std::string_view cause) const {
    file_.reject(row_.line, cause, "Put the whole cell in quotes, and double each quote in it.");
  }

  const TextFile& file_;
  csv_parser parser_{};
  std::int64_t line_ = 0;
  CsvRow row_{.line = 1};
  std::vector<CsvRow> rows_;
};

}  // namespace

std::vector<CsvRow> read_csv(const TextFile& file) { return Parser(file).parse(); }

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

}  // namespace ingot

#include "ingot/data/table/table.h"

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "ingot/base/format.h"
#include "ingot/base/interrupt.h"
#include "ingot/base/log.h"
#include "ingot/data/table/cells.h"
#include "ingot/data/table/json_lines.h"
#include "ingot/data/table/totals.h"

namespace ingot {
namespace {

using Cells = std::vector<std::string>;

/// Whether it fills most of `width` cells, or all but that of an unnamed index.
bool is_wide(const CsvRow& row, std::size_t width) {
  const std::size_t filled = row.cells.size() - std::ranges::count(row.cells, "");
  return 2 * filled > width || (row.cells[0].empty() && filled + 1 == width);
}

bool holds_number(const std::string& cell) {
  return parse_number(cell, DecimalMark::point) || parse_number(cell, DecimalMark::comma);
}

/// Whether it is the name that a column without one gets.
bool is_made_up(std::string_view name) {
  return name.substr(0, name.find_last_not_of("0123456789") + 1) == "column";
}

/// The first rows as one separator cuts them, and how well they then make a table.
struct Layout {
  char separator = 0;
  /// Where the header starts, or else the data.
  std::int64_t line = 1;
  bool has_header = true;
  /// The expected names that the header has.
  std::int64_t matches = 0;
  /// The rows that have as many cells as it has, if that is more than one.
  std::int64_t alike = 0;
  /// Whether the header could be a row that happens to hold the one expected name, since a full row
  /// stands right above it.
  bool is_doubtful = false;
};

/// What a row has in the places where the next has numbers.
struct AboveNumbers {
  AboveNumbers(const CsvRow& row, const CsvRow& next) {
    for (std::size_t i = 0; i < std::min(row.cells.size(), next.cells.size()); ++i) {
      if (holds_number(next.cells[i]) && !is_missing(row.cells[i]))
        (holds_number(row.cells[i]) ? numbers : words) = true;
    }
  }
  bool looks_like_data() const { return numbers && !words; }
  bool looks_like_names() const { return words && !numbers; }

  bool numbers = false;
  bool words = false;
};

/// Whether each of the `rows` starts with a name of its own, for which the header has no cell, as R
/// writes them. A separator within a cell looks alike, so the header must be quoted as R's is,
/// unless no cell would hold that separator.
bool have_row_names(std::span<const CsvRow> rows, const CsvRow& header, const TextFile& file,
                    char separator) {
  if (separator != '\t' && !file.lines()[header.line - 1].starts_with('"')) return false;
  std::set<std::string_view> names;
  bool fills_last = false;
  for (const CsvRow& row : rows) {
    if (row.cells.size() != header.cells.size() + 1 || !names.insert(row.cells[0]).second)
      return false;
    fills_last |= !row.cells.back().empty();
  }
  return fills_last;
}

Layout layout_with(char separator, const TextFile& file, const HeaderOptions& options,
                   const std::set<std::string>& expected, OddRows odd) {
  const std::int64_t first = std::max<std::int64_t>(options.line.value_or(1), 1);
  const std::vector<CsvRow> rows = read_csv(
      file, {.separator = separator, .strict = false, .first_line = first, .lines = kHeaderLines});
  if (rows.empty()) return {separator, first};

  // Titles fill few cells. A line of details may well have an expected name, but is narrow too.
  std::map<std::size_t, std::int64_t, std::greater<>> rows_of_width;
  for (const CsvRow& row : rows) ++rows_of_width[row.cells.size()];
  const std::size_t usual_width =
      std::ranges::max_element(rows_of_width, {}, [](const auto& entry) {
        return entry.second;
      })->first;
  std::vector<std::pair<std::int64_t, bool>> merits;
  for (const CsvRow& row : std::span(rows).first(options.line ? 1 : rows.size())) {
    std::set<std::string> found;
    for (const std::string& cell : row.cells) {
      if (std::string key = column_key(cell); expected.contains(key)) found.insert(std::move(key));
    }
    merits.emplace_back(std::ssize(found), is_wide(row, usual_width));
  }
  const auto best = std::ranges::max_element(merits);
  const auto header = rows.begin() + (best - merits.begin());
  const std::size_t width = header->cells.size();
  const bool is_data =
      best->first == 0 &&
      ((expected.size() > 1 && std::ranges::all_of(expected, is_made_up)) ||
       (header + 1 != rows.end() && AboveNumbers(*header, header[1]).looks_like_data()));
  // Without a header, a first row with gaps is no title.
  const bool starts_with_data =
      is_data && !options.line && rows[0].cells.size() == width &&
      (odd == OddRows::keep || AboveNumbers(rows[0], *header).looks_like_data());
  const bool row_names = have_row_names({header + 1, rows.end()}, *header, file, separator);
  const bool follows_full_row = header != rows.begin() && header[-1].line + 1 == header->line &&
                                header[-1].cells.size() == width &&
                                std::ranges::count(header[-1].cells, "") == 0;
  return {.separator = separator,
          .line = options.line == 0 || starts_with_data ? 1 : header->line,
          .has_header = options.line ? *options.line > 0 : !is_data,
          .matches = best->first,
          .alike = row_names   ? rows.end() - header
                   : width > 1 ? rows_of_width[width]
                               : 0,
          .is_doubtful = best->first == 1 && follows_full_row};
}

Layout find_layout(const TextFile& file, const HeaderOptions& options, OddRows odd) {
  std::set<std::string> expected;
  for (const std::string& name : options.expected) expected.insert(column_key(name));
  std::vector<Layout> layouts;
  // Of equals the first wins. Commas come last, since numbers and texts hold them too.
  for (const char separator : {'\0', '\t', ';', '|', ','})
    layouts.push_back(layout_with(separator, file, options, expected, odd));
  if (has_spaced_header(file)) layouts.push_back(layout_with(' ', file, options, expected, odd));
  return std::ranges::max(
      layouts, {}, [](const Layout& layout) { return std::pair(layout.matches, layout.alike); });
}

/// Many files of tabs, and of one column, quote nothing, and their texts hold quotes at will.
std::vector<CsvRow> rows_of(const TextFile& file, const Layout& layout, Cells& notes) {
  CsvOptions options{.separator = layout.separator, .first_line = layout.line, .empty_rows = true};
  try {
    return read_csv(file, options);
  } catch (const InputError&) {
    if (layout.separator != '\t' && layout.separator != '\0') throw;
  }
  notes.emplace_back("its quotes are read as text, since not all of them enclose cells");
  options.quoted = false;
  return read_csv(file, options);
}

void drop_totals(std::vector<CsvRow>& rows, Cells& notes) {
  const std::vector<std::int64_t> lines = lines_of_totals(rows);
  if (lines.empty()) return;
  notes.push_back(
      fmt::format("left out the totals on line {}{}", lines[0],
                  lines.size() > 1 ? fmt::format(" and {} more", lines.size() - 1) : ""));
  std::erase_if(rows,
                [&](const CsvRow& row) { return std::ranges::binary_search(lines, row.line); });
}

/// Takes out the rows that hold nothing, and returns them. Blank lines at the end are no rows.
std::vector<CsvRow> take_empty_rows(std::vector<CsvRow>& rows) {
  while (!rows.empty() && rows.back().cells.empty()) rows.pop_back();
  std::vector<CsvRow> empty;
  std::ranges::copy_if(rows, std::back_inserter(empty), &CsvRow::is_empty);
  std::erase_if(rows, std::mem_fn(&CsvRow::is_empty));
  return empty;
}

/// Moves those of the `empty` rows that count as rows of `width` cells back to their places.
void restore_empty_rows(std::vector<CsvRow>& empty, std::size_t width, std::vector<CsvRow>& rows) {
  const auto counts = [&](const CsvRow& row) { return width == 1 || !row.cells.empty(); };
  for (const CsvRow& row : empty) {
    if (counts(row)) rows.push_back({Cells(width), row.line});
  }
  std::erase_if(empty, counts);
  std::ranges::sort(rows, {}, &CsvRow::line);
}

void add_row(CsvRow& row, const TextFile& file, Table& table) {
  check_interrupt();
  const std::size_t width = table.columns.size();
  while (row.cells.size() > width && row.cells.back().empty()) row.cells.pop_back();
  if (row.cells.size() != width) {
    file.reject(row.line,
                fmt::format("expected {} cells, got {}, from '{}' on", width, row.cells.size(),
                            printable(row.cells[0])),
                fmt::format("Put a cell that holds the separator in double quotes, give row names "
                            "a cell in the header, and delete notes around the table. If the "
                            "header is not found, as after line {}, give --header LINE.",
                            kHeaderLines));
  }
  for (std::size_t i = 0; i < width; ++i) table.columns[i].cells.emplace_back(trim(row.cells[i]));
  row.cells = Cells();  // or the table would be in memory twice
  table.lines.push_back(row.line);
}

}  // namespace

bool has_spaced_header(const TextFile& file) {
  const std::string_view line = file.first_line();
  return line.starts_with('"') && line.ends_with('"') && line.find("\" \"") != line.npos;
}

Table read_table(const TextFile& file, const HeaderOptions& header, OddRows odd) {
  if (looks_like_json(file))
    return read_json_lines(file, header.assured ? header.expected : Cells());
  const Layout layout = find_layout(file, header, odd);
  if (layout.is_doubtful && odd == OddRows::keep) {
    file.reject(layout.line,
                "it has the name of a column that is needed, but may be one of the rows",
                "Put that name in the first line; or if this is the header, say so with --header.");
  }
  Cells notes;
  std::vector<CsvRow> rows = rows_of(file, layout, notes);
  std::vector<CsvRow> empty_rows = take_empty_rows(rows);
  if (rows.empty()) return {};
  const auto note = [&](std::int64_t count, std::string_view what) {
    if (count > 0) notes.push_back(fmt::format("left out {}: {}", what, count));
  };
  note(layout.line - 1, "lines above the table");
  Cells names = layout.has_header ? rows[0].cells : Cells(rows[0].cells.size());
  if (layout.has_header) {
    const CsvRow first = rows[0];
    // In one column, a row may well say what the header does.
    const auto headers = std::erase_if(rows, [&](const CsvRow& row) {
      return names.size() > 1 ? row.cells == names : row.line == first.line;
    });
    note(static_cast<std::int64_t>(headers) - 1, "repeats of the header");
    if (have_row_names(rows, first, file, layout.separator)) names.insert(names.begin(), "");
  } else if (!header.line) {
    notes.emplace_back("it has no header, so its columns are called column1, column2 and so on");
  }
  if (odd == OddRows::drop) drop_totals(rows, notes);
  // Some programs end the header with a separator, and not the rows.
  while (names.back().empty() && !rows.empty() && names.size() > rows[0].cells.size())
    names.pop_back();
  if (odd == OddRows::keep) restore_empty_rows(empty_rows, names.size(), rows);
  note(std::ssize(empty_rows), "empty rows");

  Table table{.columns = std::vector<TableColumn>(names.size()), .separator = layout.separator};
  table.may_start_with_names = !layout.has_header && !header.line && rows.size() > 1 &&
                               AboveNumbers(rows[0], rows[1]).looks_like_names();
  for (CsvRow& row : rows) add_row(row, file, table);
  for (std::size_t i = 0; i < names.size(); ++i) {
    TableColumn& column = table.columns[i];
    const bool is_void =
        layout.has_header && std::ranges::all_of(column.cells, &std::string::empty);
    column.holds_row_names = i == 0 && layout.has_header && names[i].empty();
    column.name =
        !names[i].empty() || is_void ? std::string(trim(names[i])) : fmt::format("column{}", i + 1);
  }
  std::erase_if(table.columns, [](const TableColumn& column) { return column.name.empty(); });
  if (!notes.empty())
    log_message(LogLevel::info, fmt::format("{}: {}.", file.name(), join(notes, "; ")));
  return table;
}

}  // namespace ingot

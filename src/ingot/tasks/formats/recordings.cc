// A CSV of `path,transcript`, with or without that header; or one recording, to predict from.

#include <algorithm>

#include "ingot/base/format.h"
#include "ingot/data/csv.h"
#include "ingot/data/tidy.h"
#include "ingot/data/tokens.h"
#include "ingot/tasks/parts.h"

namespace ingot::tasks {
namespace {

namespace fs = std::filesystem;

bool names_audio(const fs::path& path) {
  constexpr std::string_view kExtensions[] = {".wav", ".flac", ".ogg", ".opus", ".mp3",
                                              ".aif", ".aiff", ".au",  ".caf",  ".sph"};
  return std::ranges::count(kExtensions, fold_case(path.extension().string())) > 0;
}

bool recognizes(const Source& source) {
  if (source.extension() == ".csv" || names_audio(source.path)) return true;
  const std::string first = fold_case(source.text().first_line());
  return first.starts_with("path,") || first.starts_with("path\t") ||
         (source.extension() == ".tsv" && names_audio(first.substr(0, first.find('\t'))));
}

std::size_t column_named(const CsvRow& header, const std::string& name, const TextFile& file) {
  const auto is_it = [&](const std::string& cell) { return fold_case(cell) == fold_case(name); };
  const std::int64_t count = std::ranges::count_if(header.cells, is_it);
  if (count == 1) return std::ranges::find_if(header.cells, is_it) - header.cells.begin();
  file.reject(
      header.line,
      fmt::format("expected one column '{}' in the header, got {}", printable(name),
                  quoted_list(header.cells)),
      "Start with the line `path,transcript`, or name the columns with --input and --target.");
}

/// `read_csv` passes over rows of empty cells, and the predictions after one would move up.
void refuse_empty_rows(const TextFile& file, const std::vector<CsvRow>& rows) {
  const bool has_tabs = file.first_line().find('\t') != std::string_view::npos;
  auto next = rows.begin();
  for (std::int64_t line = 1; line <= std::ssize(file.lines()); ++line) {
    if (next != rows.end() && next->line == line) {
      for (const std::string& cell : next->cells) line += std::ranges::count(cell, '\n');
      ++next;
    } else if (file.lines()[line - 1].find_first_not_of(has_tabs ? " " : " \t") !=
               std::string::npos) {
      file.reject(line, "all its cells are empty", "Give the row a path, or delete it.");
    }
  }
}

Records read(const Source& source) {
  const ReadOptions& options = source.options;
  if (options.inputs.size() > 1) throw InputError("--input should name one column of recordings.");
  const std::string input = options.inputs.empty() ? "path" : options.inputs[0];
  Records records{.origin = source.path,
                  .inputs = {{.name = input, .kind = "audio"}},
                  .target_name = options.target.empty() ? "transcript" : options.target,
                  .tasks = {"transcribe", "classify"},
                  .preset = "lstm"};
  Strings& paths = records.inputs[0].texts;
  if (names_audio(source.path)) {
    if (source.purpose != Purpose::predict) {
      throw InputError(fmt::format("{}: a recording alone has no transcript.", records.origin),
                       "List the recordings in a CSV of `path,transcript`.");
    }
    records.extras["path"] = paths = {source.path};
    return records;
  }

  const TextFile& file = source.text();
  records.origin = file.name();
  std::vector<CsvRow> rows = read_csv(file);
  const bool labelled = source.purpose != Purpose::predict;
  if (!labelled) refuse_empty_rows(file, rows);
  if (rows.empty()) return records;
  if (names_audio(rows[0].cells[0])) {
    rows.insert(rows.begin(), {{input, records.target_name}, rows[0].line});
    if (rows[1].cells.size() == 1) rows[0].cells.pop_back();
  }
  const CsvRow& header = rows[0];
  const std::size_t path_column = column_named(header, input, file);
  const std::size_t target_column = labelled ? column_named(header, records.target_name, file) : 0;
  std::vector<Strings> columns(header.cells.size());
  for (const auto& [cells, line] : std::span(rows).subspan(1)) {
    if (cells.size() != columns.size()) {
      file.reject(line, fmt::format("expected {} cells, got {}", columns.size(), cells.size()),
                  "Put a cell that holds a separator in double quotes.");
    }
    for (std::size_t i = 0; i < cells.size(); ++i) columns[i].push_back(cells[i]);
    const fs::path path = source.path.parent_path() / cells[path_column];
    if (std::error_code error; !fs::is_regular_file(path, error)) {
      file.reject(line, fmt::format("there is no file '{}'", printable(path.string())),
                  "Paths are relative to the folder of the list.");
    }
    paths.push_back(path);
    records.lines.push_back(line);
    if (labelled) records.targets.push_back(tidied(cells[target_column]));
  }
  for (std::size_t i = 0; i < columns.size(); ++i)
    records.extras.emplace(fold_case(header.cells[i]), std::move(columns[i]));
  return records;
}

}  // namespace

const Format kRecordingsFormat = {"recordings", recognizes, read};

}  // namespace ingot::tasks

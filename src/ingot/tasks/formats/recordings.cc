// A CSV that lists recordings or images: `path,transcript`, with or without that header, or
// `path,label`. To predict from, one such file will do.

#include <algorithm>

#include "ingot/base/format.h"
#include "ingot/data/csv.h"
#include "ingot/data/image_file.h"
#include "ingot/data/tidy.h"
#include "ingot/data/tokens.h"
#include "ingot/tasks/formats/images.h"

namespace ingot::tasks {
namespace {

namespace fs = std::filesystem;

bool names_audio(const fs::path& path) {
  constexpr std::string_view kExtensions[] = {".wav", ".flac", ".ogg", ".opus", ".mp3",
                                              ".aif", ".aiff", ".au",  ".caf",  ".sph"};
  return std::ranges::count(kExtensions, fold_case(path.extension().string())) > 0;
}

/// What the listed files are.
struct Medium {
  bool (*is_named_by)(const fs::path& path);
  const char* encoder;
  const char* transcribing_preset;
  const char* classifying_preset;
};
constexpr Medium kSound = {names_audio, "audio", "lstm", "lstm"};
constexpr Medium kPictures = {names_image, "image", "crnn", "cnn"};

/// How far into a file the first path is looked for. A list with a title above its header is then
/// refused for that, and does not pass for a table.
constexpr std::size_t kMostTitleLines = 20;

/// Roughly, since a file that is no list must get no error from this.
Strings rough_cells(std::string_view line) {
  Strings cells(1);
  for (const char c : line) {
    if (c == ',' || c == ';' || c == '\t') {
      cells.emplace_back();
    } else if (c != '"') {
      cells.back() += c;
    }
  }
  for (std::string& cell : cells) cell = fold_case(trim(cell));
  return cells;
}

/// A table may have the names of files in a column too, so the header, or its lack, must agree.
template <const Medium& kMedium>
bool recognizes_list(const Source& source) {
  if (kMedium.is_named_by(source.path)) return true;
  const auto& inputs = source.options.inputs;
  const std::string input = inputs.size() == 1 ? fold_case(inputs[0]) : "path";
  const Strings& lines = source.text().lines();
  Strings above;
  bool is_second_row = false;
  for (const std::string& line : std::span(lines).first(std::min(lines.size(), kMostTitleLines))) {
    const Strings cells = rough_cells(line);
    if (std::ranges::any_of(cells, kMedium.is_named_by)) {
      return std::ranges::count(above, input) > 0 ||
             (kMedium.is_named_by(cells[0]) &&
              (above.empty() || (above.size() == 2 && is_second_row)));
    }
    if (std::ranges::all_of(cells, &std::string::empty)) continue;
    is_second_row = above.empty();
    above = cells;
  }
  return false;
}

/// The column of the answers, unless the options name it.
std::string usual_target(const CsvRow& header) {
  const auto has = [&](std::string_view name) {
    return std::ranges::count(header.cells, name, fold_case) > 0;
  };
  return has("label") && !has("transcript") ? "label" : "transcript";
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

Records read_list(const Source& source, const Medium& medium) {
  const ReadOptions& options = source.options;
  if (options.inputs.size() > 1) throw InputError("--input should name one column of paths.");
  const std::string input = options.inputs.empty() ? "path" : options.inputs[0];
  Records records{.origin = source.path, .inputs = {{.name = input, .kind = medium.encoder}}};
  Strings& paths = records.inputs[0].texts;
  if (medium.is_named_by(source.path)) {
    if (source.purpose != Purpose::predict) {
      throw InputError(fmt::format("{}: one file alone has no transcript.", records.origin),
                       "List the files in a CSV of `path,transcript`.");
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
  const bool has_header = !medium.is_named_by(rows[0].cells[0]);
  records.target_name =
      options.target.empty() ? usual_target(has_header ? rows[0] : CsvRow()) : options.target;
  records.tasks = {"transcribe", "classify"};
  if (options.task == "classify" || fold_case(records.target_name) == "label")
    std::ranges::reverse(records.tasks);
  const std::string& task = options.task.empty() ? records.tasks[0] : options.task;
  records.preset = task == "classify" ? medium.classifying_preset : medium.transcribing_preset;
  if (!has_header) {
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

Records read_recordings(const Source& source) { return read_list(source, kSound); }

Records read_image_list(const Source& source) {
  std::optional<Records> other = read_other_images(source, kImageListFormat);
  return other ? *std::move(other) : read_list(source, kPictures);
}

}  // namespace

const Format kRecordingsFormat = {"recordings", recognizes_list<kSound>, read_recordings};
const Format kImageListFormat = {"image-list", recognizes_list<kPictures>, read_image_list};

}  // namespace ingot::tasks

#include "ingot/data/table/json_lines.h"

#include <nlohmann/json.hpp>
#include <unordered_map>
#include <unordered_set>

#include "ingot/base/format.h"
#include "ingot/base/interrupt.h"
#include "ingot/data/table/cells.h"
#include "ingot/data/text/scanner.h"

namespace ingot {
namespace {

/// Absent keys may make this many cells, or 64 for each value that the file has.
constexpr std::size_t kFreeEmptyCells = 1 << 20;

nlohmann::json object_on_line(const TextFile& file, std::int64_t line) {
  const auto flat = [&](int depth, nlohmann::json::parse_event_t, const nlohmann::json&) {
    if (depth > 1) {
      file.reject(line,
                  "this JSON is nested, and a row's values must be texts, numbers or booleans",
                  "Write JSON Lines with one flat object on each line, or save the table as CSV.");
    }
    return true;
  };
  auto object = nlohmann::json::parse(file.lines()[line - 1], flat, /*allow_exceptions=*/false);
  if (!object.is_object()) {
    file.reject(line, "expected one whole JSON object on the line",
                "Write JSON Lines, with null and not NaN, as pandas does with "
                "to_json(orient='records', lines=True); or save the table as CSV.");
  }
  return object;
}

std::string cell_of(const nlohmann::json& value) {
  if (value.is_string()) return std::string(trim(value.get_ref<const std::string&>()));
  return value.is_null() ? "" : value.dump();
}

}  // namespace

bool looks_like_json(const TextFile& file) {
  Scanner text(file.first_line());
  const bool is_list = text.take("[");
  const bool is_object = text.take("{");
  const std::string_view rest = trim(text.rest());
  return rest.empty() ? is_list || is_object : is_object && rest.starts_with('"');
}

Table read_json_lines(const TextFile& file, const std::vector<std::string>& keys) {
  Table table{.separator = ','};  // so a decimal mark is a point
  std::unordered_map<std::string, std::size_t> places;
  std::size_t values = 0;
  for (std::int64_t line = 1; line <= std::ssize(file.lines()); ++line) {
    check_interrupt();
    if (trim(file.lines()[line - 1]).empty()) continue;
    const nlohmann::json object = object_on_line(file, line);
    values += object.size();
    table.lines.push_back(line);
    for (const auto& [key, value] : object.items()) {
      const auto [place, is_new] = places.try_emplace(key, places.size());
      if (places.size() * table.lines.size() > std::max(kFreeEmptyCells, 64 * values)) {
        file.reject(line,
                    fmt::format("absent keys may make {} cells, or 64 for each value, and these "
                                "objects share too few",
                                kFreeEmptyCells),
                    "Give every object the same keys.");
      }
      if (is_new) table.columns.push_back({key});
      std::vector<std::string>& cells = table.columns[place->second].cells;
      cells.resize(table.lines.size());
      cells.back() = cell_of(value);
    }
  }
  std::unordered_set<std::string> found;
  for (const TableColumn& column : table.columns) found.insert(column_key(column.name));
  for (const std::string& key : keys) {
    if (!found.contains(column_key(key))) table.columns.push_back({key});
  }
  for (TableColumn& column : table.columns) column.cells.resize(table.lines.size());
  return table;
}

}  // namespace ingot

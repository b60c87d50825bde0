#include "ingot/tasks/formats/targets.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "ingot/base/format.h"
#include "ingot/base/log.h"
#include "ingot/data/tokens.h"
#include "ingot/tasks/cell_values.h"

namespace ingot::tasks {
namespace {

constexpr std::size_t kMostNumberedClasses = 20;

bool holds_amounts(const Field& column, const Records& records) {
  const ColumnType type = infer_type({.cells = column.texts}, column.spelling);
  const bool counts = type == ColumnType::identifier && column.spelling.number(column.texts[0]);
  if (type != ColumnType::number && !counts) return false;
  std::set<double> values;
  for (const double value : cell_values(column, ColumnType::number)) {
    if (std::isnan(value)) continue;
    values.insert(value);
    if (value != std::floor(value) || values.size() > kMostNumberedClasses) return true;
  }
  if (values.size() > 2) {
    log_message(LogLevel::info,
                fmt::format("{}: the {} whole numbers in '{}' are taken as classes. If they are "
                            "amounts, add --task regress.",
                            records.origin, values.size(), printable(column.name)));
  }
  return values.empty();  // they can be read in two ways, which is refused later
}

Strings amounts_in(const Field& column, const Records& records) {
  Strings amounts;
  for (const double value : checked_values(column, ColumnType::number, records, /*strict=*/true))
    amounts.push_back(std::isnan(value) ? column.texts[amounts.size()] : fmt::format("{}", value));
  return amounts;
}

/// Each as the model spells it, or else as most rows do.
Strings labels_of(const Field& column, const Strings& classes, const Records& records) {
  std::map<std::string_view, std::int64_t> counts;
  for (const std::string& cell : column.texts) ++counts[cell];
  std::map<std::string, std::pair<std::int64_t, std::string>> best;
  for (const std::string& name : classes) best[category_key(name)] = {INT64_MAX, name};
  for (const auto& [cell, count] : counts) {
    auto& [most, label] = best[category_key(cell)];
    if (count > most) std::tie(most, label) = std::pair(count, tidied(cell));
  }
  std::map<std::string_view, std::pair<std::string, bool>> label_of;
  for (const auto& [cell, count] : counts) {
    const std::string& label = best[category_key(cell)].second;
    label_of[cell] = {label, label != tidied(cell)};
  }
  Strings labels;
  RowIds respelled;
  for (const std::string& cell : column.texts) {
    const auto& [label, differs] = label_of[cell];
    if (differs) respelled.push_back(std::ssize(labels));
    labels.push_back(label);
  }
  records.warn(respelled, "the label is another spelling of a class, and counts as that",
               &column.texts);
  return labels;
}

}  // namespace

void set_targets(const Field& column, const ReadOptions& options, Records& records) {
  const bool regress =
      options.task.empty() ? holds_amounts(column, records) : options.task == "regress";
  records.target_name = column.name;
  records.target_spelling =
      regress ? column.spelling : Spelling{.missing = column.spelling.missing};
  records.tasks = {regress ? "regress" : "classify"};
  records.targets =
      regress ? amounts_in(column, records) : labels_of(column, options.classes, records);
}

}  // namespace ingot::tasks

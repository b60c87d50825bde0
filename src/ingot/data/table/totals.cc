#include "ingot/data/table/totals.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "ingot/data/table/cells.h"

namespace ingot {
namespace {

using TableRows = std::span<const CsvRow>;

/// Fewer numbers may add up to another by chance.
constexpr std::int64_t kLeastTermsWithoutLabel = 5;

/// The first cell that is filled, in lower case and without a colon.
std::string label_of_row(const CsvRow& row) {
  constexpr std::size_t kLongestLabel = 60;
  const std::string& cell = *std::ranges::find_if_not(row.cells, &std::string::empty);
  std::string label = cell.size() > kLongestLabel ? "" : cell;
  for (char& c : label) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  if (label.ends_with(':')) label.pop_back();
  return label;
}

/// Subtotals end so too, as "North Total" does.
bool says_total(std::string_view label) {
  constexpr std::string_view kEndings[] = {"total", "totals", "ergebnis", "summe", "gesamt"};
  return label == "sum" ||
         std::ranges::any_of(kEndings, [&](auto ending) { return label.ends_with(ending); });
}

bool has_only_numbers(const CsvRow& row) {
  std::int64_t filled = 0;
  for (const std::string& cell : row.cells) {
    if (cell.empty() || ++filled == 1) continue;
    if (!parse_number(cell, DecimalMark::point) && !parse_number(cell, DecimalMark::comma))
      return false;
  }
  return filled > 0;
}

/// Whether it leaves empty a cell that the table's middle row fills, or one beside that.
bool has_gap(const CsvRow& row, TableRows rows) {
  for (const CsvRow& usual : rows.subspan((rows.size() - 1) / 2, 2)) {
    for (std::size_t i = 0; i < std::min(row.cells.size(), usual.cells.size()); ++i) {
      if (row.cells[i].empty() && !usual.cells[i].empty()) return true;
    }
  }
  return false;
}

bool holds_sum(const CsvRow& row, TableRows rows, std::int64_t least_terms) {
  for (std::size_t i = 0; i < row.cells.size(); ++i) {
    for (const DecimalMark mark : {DecimalMark::point, DecimalMark::comma}) {
      const std::optional<Quantity> total = parse_number(row.cells[i], mark);
      if (!total || total->value == 0) continue;
      double sum = 0;
      std::int64_t terms = 0;
      for (const CsvRow& other : rows) {
        if (&other == &row || i >= other.cells.size()) continue;
        const double term = parse_number(other.cells[i], mark).value_or(Quantity()).value;
        sum += term;
        terms += term != 0 ? 1 : 0;
      }
      // The cells may be rounded, and their total not.
      if (terms >= least_terms && std::abs(sum / total->value - 1) < 1e-4) return true;
    }
  }
  return false;
}

/// Whether the table goes on after the row, with more than notes, and began before it.
bool stands_amid(const CsvRow& row, TableRows rows) {
  const auto is_data = [](const CsvRow& other) {
    return std::ssize(other.cells) - std::ranges::count(other.cells, "") > 1;
  };
  return &row != rows.data() && std::ranges::any_of(rows.subspan(&row - rows.data() + 1), is_data);
}

}  // namespace

std::vector<std::int64_t> lines_of_totals(TableRows rows) {
  if (rows.size() < 3) return {};
  std::map<std::string, std::vector<const CsvRow*>> labelled;
  bool follows_total = false;
  for (const CsvRow& row : rows) {
    const std::string label = label_of_row(row);
    follows_total = says_total(label) || (follows_total && (label == "average" || label == "mean"));
    if (follows_total) labelled[label].push_back(&row);
  }

  std::vector<std::int64_t> lines;
  for (const auto& entry : labelled) {
    const std::vector<const CsvRow*>& alike = entry.second;
    const bool is_alone = labelled.size() == 1 && alike.size() == 1;
    const auto sums_up = [&](const CsvRow* row) {
      if (!has_only_numbers(*row)) return false;
      if (is_alone && holds_sum(*row, rows, 1)) return true;
      // One such name among the others may be a company's, and its gap a missing value.
      return has_gap(*row, rows) && (!is_alone || !stands_amid(*row, rows) ||
                                     holds_sum(*row, rows.first(row - rows.data()), 1));
    };
    if (!std::ranges::all_of(alike, sums_up)) continue;
    for (const CsvRow* row : alike) lines.push_back(row->line);
  }
  const CsvRow& last = rows.back();
  if (lines.empty() && has_only_numbers(last) && has_gap(last, rows) &&
      holds_sum(last, rows, kLeastTermsWithoutLabel))
    lines.push_back(last.line);
  std::ranges::sort(lines);
  return lines;
}

}  // namespace ingot

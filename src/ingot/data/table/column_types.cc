#include "ingot/data/table/column_types.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_set>

#include "ingot/base/interrupt.h"
#include "ingot/base/text.h"
#include "ingot/data/text/tokens.h"

namespace ingot {
namespace {

/// In fewer rows, it is no surprise that all values differ.
constexpr std::size_t kRowsToJudge = 20;

/// The cells that only one of two readings can take.
template <class Choice>
struct Votes {
  void add(bool first_fits, bool second_fits) {
    first += first_fits && !second_fits ? 1 : 0;
    second += second_fits && !first_fits ? 1 : 0;
  }
  /// A choice's values are unknown, the first and the second.
  Choice majority() const { return Choice(first == second ? 0 : first > second ? 1 : 2); }
  Choice unanimous() const { return std::min(first, second) == 0 ? majority() : Choice::unknown; }

  std::int64_t first = 0;
  std::int64_t second = 0;
};

/// Whether its digits are likely to name something, whatever they happen to spell.
bool is_named_as_code(std::string_view name) {
  return has_word(name, {"account", "barcode", "chapter", "code",   "diagnosis", "ean",     "icd",
                         "icd9",    "id",      "no",      "nr",     "num",       "number",  "phone",
                         "ref",     "release", "section", "serial", "sku",       "version", "zip"});
}

bool is_named_as_date(const std::string& name) {
  const std::string folded = folded_key(name);
  const auto ends_with = [&](std::string_view end) { return folded.ends_with(end); };
  constexpr std::string_view kOtherWords[] = {"candidate", "mandate", "validate"};
  // Sales to date, and the days since a date, are amounts. "to_date" alone is the end of a range.
  if (std::ranges::any_of(kOtherWords, ends_with) ||
      (has_word(name, {"to", "per", "since", "until", "before", "after"}) &&
       column_key(name) != "todate"))
    return false;
  return folded.starts_with("date") || ends_with("date") || ends_with("_at") ||
         has_word(name, {"date", "datum", "fecha"}) || folded == "day" || folded == "month";
}

/// Whether digits without marks spell a date of our times, by either order.
bool is_recent_compact_date(std::string_view cell) {
  constexpr double kStartOf1900 = -2'208'988'800;
  constexpr double kStartOf2100 = 4'102'444'800;
  if (!is_compact_date(cell)) return false;
  std::optional<double> time = parse_date(cell, DateOrder::day_first);
  if (!time) time = parse_date(cell, DateOrder::month_first);
  return time >= kStartOf1900 && time < kStartOf2100;
}

struct Evidence {
  Votes<DecimalMark> marks;
  Votes<DateOrder> orders;
  std::map<std::string, std::size_t> units;
  bool limits = false;
};

Evidence evidence_in(const TableColumn& column, const Spelling& given) {
  Evidence evidence;
  std::size_t present = 0;
  std::size_t numbers = 0;
  std::size_t dates = 0;
  const bool holds_codes = is_named_as_code(column.name) && !is_named_as_date(column.name);
  for (const std::string& cell : column.cells) {
    check_interrupt();
    if (given.lacks_value(cell, /*is_quantity=*/true)) continue;
    ++present;
    const std::string_view bare = without_limit_sign(cell);
    const auto point = parse_number(bare, DecimalMark::point);
    const auto comma =
        bare.find_first_of(".,") == bare.npos ? point : parse_number(bare, DecimalMark::comma);
    if (point || comma) {
      ++numbers;
      ++evidence.units[(point ? point : comma)->unit];
      evidence.marks.add(point.has_value(), comma.has_value());
      evidence.limits |= bare.size() < cell.size();
    }
    if ((!point && !comma) || (!holds_codes && is_compact_date(cell))) {
      const bool day_first = parse_date(cell, DateOrder::day_first).has_value();
      const bool month_first = parse_date(cell, DateOrder::month_first).has_value();
      dates += day_first || month_first ? 1 : 0;
      evidence.orders.add(day_first, month_first);
    }
  }
  // Some identifiers of eight digits spell dates, which says nothing of how dates are written.
  if (2 * numbers > present && 2 * dates < present) evidence.orders = {};
  // A list such as "1,2" among texts says nothing of how numbers are written.
  if (2 * numbers < present) evidence.marks = {};
  return evidence;
}

/// The first that is known.
template <class Choice>
Choice first_known(std::initializer_list<Choice> choices) {
  const auto* found = std::ranges::find_if(choices, [](Choice c) { return c != Choice::unknown; });
  return found == choices.end() ? Choice::unknown : *found;
}

using Views = std::vector<std::string_view>;

std::size_t distinct(const Views& cells) {
  return std::unordered_set<std::string_view>(cells.begin(), cells.end()).size();
}

/// Whether nearly all cells fit; or most, and the rest are a word or two such as "unknown".
template <class Fits>
bool mostly(const Views& cells, Fits fits) {
  Views misfits;
  std::ranges::remove_copy_if(cells, std::back_inserter(misfits), fits);
  return !cells.empty() && (10 * misfits.size() <= cells.size() ||
                            (2 * misfits.size() <= cells.size() && distinct(misfits) <= 2 &&
                             distinct(cells) > kRowsToJudge));
}

/// As the postal code 01234 is, whose size means nothing.
bool is_code(std::string_view cell) {
  return cell.size() > 2 && cell[0] == '0' && cell.find_first_not_of("0123456789") == cell.npos;
}

/// As the diagnosis 004.2 is. A measurement that is padded to a fixed width looks the same.
bool is_dotted_code(std::string_view cell) {
  const std::size_t dot = cell.find('.');
  return dot != cell.npos && is_code(cell.substr(0, dot));
}

/// Whether it is where pandas and R write their row numbers, and has no name or one that those give
/// it when they read such a file.
bool is_row_index(const TableColumn& column) {
  const std::string key = column_key(column.name);
  return column.holds_row_names || key.starts_with("unnamed:0") || column.name == "...1" ||
         key == "level0" || key == "indexlevel0" || key == "rownames";
}

/// "id", "user_id" and "userId" are, and "acid" is not.
bool is_named_as_identifier(const std::string& name) {
  const std::string key = column_key(name);
  const std::string folded = folded_key(name);
  return key == "id" || key == "index" || folded.ends_with("_id") || folded.ends_with(" id") ||
         name.ends_with("Id") || (name.ends_with("ID") && word_shape(name) != "AA");
}

/// Whether it is a name that people give to row numbers, but also to other things.
bool may_name_rows(const std::string& name) {
  constexpr std::string_view kNames[] = {"#",     "idx",    "no",        "nr",     "row",  "rowid",
                                         "rowno", "rownum", "rownumber", "serial", "slno", "sno"};
  return std::ranges::count(kNames, column_key(name)) > 0;
}

/// Whether whole numbers rise or fall through the file, with few gaps.
bool is_counter(const std::vector<double>& values) {
  return values.size() >= kRowsToJudge &&
         (std::ranges::adjacent_find(values, std::greater_equal()) == values.end() ||
          std::ranges::adjacent_find(values, std::less_equal()) == values.end()) &&
         std::abs(values.back() - values[0]) <= 2 * static_cast<double>(values.size());
}

/// In the first cells. Marks do not count, or a date or a UUID would be a sentence.
double mean_words(const Views& cells) {
  const auto sample = std::span(cells).first(std::min<std::size_t>(cells.size(), 500));
  const auto is_ascii = [](std::string_view word) {
    return std::ranges::all_of(word, [](char c) { return (c & 0x80) == 0; });
  };
  std::size_t words = 0;
  for (const std::string_view cell : sample) {
    for (const std::string_view word : split_at_spaces(cell.substr(0, 1000)))
      words += is_ascii(word) ? 1 : split_words(word).size();
  }
  return static_cast<double>(words) / static_cast<double>(sample.size());
}

}  // namespace

std::string_view to_string(ColumnType type) {
  constexpr std::string_view kNames[] = {"number", "category",   "date",
                                         "text",   "identifier", "constant"};
  return kNames[static_cast<int>(type)];
}

std::vector<Spelling> infer_spellings(const Table& table, const Spelling& given) {
  std::vector<Evidence> columns;
  Evidence all;
  for (const TableColumn& column : table.columns) {
    const Evidence& own = columns.emplace_back(evidence_in(column, given));
    all.marks.add(own.marks.majority() == DecimalMark::point,
                  own.marks.majority() == DecimalMark::comma);
    all.orders.add(own.orders.majority() == DateOrder::day_first,
                   own.orders.majority() == DateOrder::month_first);
  }
  // Where the decimal mark is a comma, spreadsheets separate cells by something else.
  const DecimalMark usual = table.separator == ',' ? DecimalMark::point : DecimalMark::unknown;
  std::vector<Spelling> spellings;
  for (const Evidence& own : columns) {
    const auto unit =
        std::ranges::max_element(own.units, {}, [](const auto& e) { return e.second; });
    spellings.push_back(
        {.decimal =
             first_known({given.decimal, own.marks.majority(), all.marks.unanimous(), usual}),
         .unit = unit == own.units.end() ? "" : unit->first,
         .order = first_known({given.order, own.orders.majority(), all.orders.unanimous()}),
         .missing = given.missing,
         .limits = own.limits,
         .alike = given.alike});
  }
  return spellings;
}

bool has_telling_zeros(std::span<const std::string> cells, DecimalMark mark) {
  std::size_t shortest = SIZE_MAX;
  std::size_t longest_padded = 0;
  for (const std::string_view cell : cells) {
    const std::size_t at = cell.find_first_not_of("0123456789");
    if (at == cell.npos || cell[at] != (mark == DecimalMark::comma ? ',' : '.')) continue;
    const std::string_view fraction = cell.substr(at + 1);
    if (fraction.find_first_not_of('0') == cell.npos) continue;
    shortest = std::min(shortest, fraction.size());
    if (fraction.ends_with('0')) longest_padded = std::max(longest_padded, fraction.size());
  }
  return longest_padded > shortest;
}

ColumnType infer_type(const TableColumn& column, const Spelling& spelling) {
  Views present;
  Views quantities;
  for (const std::string& cell : column.cells) {
    check_interrupt();
    if (!spelling.lacks_name(cell)) present.emplace_back(cell);
    if (!spelling.lacks_value(cell, /*is_quantity=*/true)) quantities.emplace_back(cell);
  }
  const std::size_t values = distinct(present);
  if (values + (present.size() < column.cells.size() ? 1 : 0) < 2) return ColumnType::constant;
  const bool named = is_named_as_identifier(column.name);
  const bool unique = 20 * values >= 19 * present.size();

  // What could be read in two ways counts, so that reading it is refused and not passed over.
  const auto is_number = [&](std::string_view cell) {
    // Among a few values, "<18" and ">65" are the names of ranges.
    if (values > kRowsToJudge) cell = without_limit_sign(cell);
    return Spelling{DecimalMark::point, spelling.unit}.number(cell) ||
           Spelling{DecimalMark::comma, spelling.unit}.number(cell);
  };
  const auto is_date = [](std::string_view cell) {
    return parse_date(cell, DateOrder::day_first) || parse_date(cell, DateOrder::month_first);
  };
  // Only its name tells a column of days counted from one of other numbers.
  if (is_named_as_date(column.name) && mostly(quantities, is_date)) return ColumnType::date;
  // Other numbers of eight digits hardly ever spell dates throughout.
  const bool named_as_code = named || is_named_as_code(column.name);
  if (!named_as_code && values > 2 && mostly(quantities, is_recent_compact_date))
    return ColumnType::date;
  const bool has_codes = std::ranges::any_of(quantities, is_code) ||
                         (4 * values <= present.size() &&
                          (std::ranges::any_of(quantities, is_dotted_code) ||
                           (named_as_code && has_telling_zeros(column.cells, spelling.decimal))));
  if (mostly(quantities, is_number) && !has_codes) {
    std::vector<double> wholes;
    for (const std::string_view cell : quantities) {
      const std::optional<double> value = spelling.number(cell);
      if (value && *value != std::floor(*value)) return ColumnType::number;
      if (value) wholes.push_back(*value);
    }
    if (((named || may_name_rows(column.name)) && unique) || is_row_index(column) ||
        is_counter(wholes))
      return ColumnType::identifier;
    return named && column_key(column.name) != "index" ? ColumnType::category : ColumnType::number;
  }
  if (mostly(quantities, is_date) && !mostly(quantities, is_number)) return ColumnType::date;
  if (mean_words(present) >= 2.5 && (2 * values > present.size() || values > 200))
    return ColumnType::text;
  return unique && (named || is_row_index(column) || present.size() >= kRowsToJudge)
             ? ColumnType::identifier
             : ColumnType::category;
}

}  // namespace ingot

#pragma once

// The values in a table's cells, as people and their spreadsheets write them.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ingot {

/// Whether a cell is empty, or says so: NA, N/A, NaN, null, ? or an error such as #DIV/0!.
bool is_missing(std::string_view cell);

/// The form in which categories are equal that differ only in case, white space or Unicode form,
/// or as 3 and 3.0 do.
std::string category_key(std::string_view cell);

/// The same for the names of columns, in which "Body Mass (g)" equals "body_mass_g".
std::string column_key(std::string_view name);

/// Its square must fit a double, many times over.
inline constexpr double kLargestNumber = 1e100;

enum class DecimalMark : std::uint8_t { unknown, point, comma };

struct Quantity {
  double value = 0;
  /// A currency sign, a percent sign or a short word that stood beside it.
  std::string unit;
};

/// A finite number. Its thousands may be grouped by the other mark, by spaces or by apostrophes,
/// and it may be negative as "-1", "−1", "1-" or "(1)". With an unknown mark, what the two would
/// read differently, as "1,234", is no number.
std::optional<Quantity> parse_number(std::string_view cell, DecimalMark mark);

enum class DateOrder : std::uint8_t { unknown, day_first, month_first };

/// Seconds since the start of 1970, from a date, a time of day or both; in UTC if it has an offset.
/// `order` matters only to the likes of 01/02/2024, which without one is no date.
std::optional<double> parse_date(std::string_view cell, DateOrder order);

/// How one column writes its values.
struct Spelling {
  DecimalMark decimal = DecimalMark::unknown;
  std::string unit;
  DateOrder order = DateOrder::unknown;
  /// More cells that stand for a missing value, such as "-999".
  std::vector<std::string> missing;

  /// A number or a date is also missing as "-", "." or "none", which may be categories.
  bool lacks_value(std::string_view cell, bool is_quantity = false) const;
  /// Nothing for a number in another unit.
  std::optional<double> number(std::string_view cell) const;
  std::optional<double> date(std::string_view cell) const { return parse_date(cell, order); }
};

}  // namespace ingot

#include "ingot/data/table/categories.h"

#include <cmath>

#include "ingot/base/format.h"
#include "ingot/data/text/scanner.h"
#include "ingot/data/text/tokens.h"

namespace ingot {
namespace {

/// Above it, a double may stand for several whole numbers.
constexpr double kLargestExactWhole = 0x1p53;

/// A whole number as plain digits. They are kept as text, since identifiers outgrow a double.
std::optional<std::string> whole_digits(std::string_view cell, DecimalMark mark) {
  Scanner text(cell);
  const bool negative = !text.take("+") && text.take("-");
  const std::string_view digits = text.digits();
  if (digits.empty()) return std::nullopt;
  const bool has_mark = text.take(mark == DecimalMark::comma ? "," : ".");
  const bool is_whole = text.digits().find_first_not_of('0') == cell.npos;
  if (text.done() && is_whole)
    return fmt::format("{}{}", negative && digits != "0" ? "-" : "", digits);
  // Without a mark or a sign, the likes of 2E1 are more often names.
  if (!text.take("e+") && !(has_mark && text.take("e"))) return std::nullopt;
  const std::optional<Quantity> number = parse_number(cell, mark);
  if (!number || !number->unit.empty() || number->value != std::floor(number->value) ||
      std::abs(number->value) >= kLargestExactWhole)
    return std::nullopt;
  return fmt::format("{}", number->value);
}

template <class Positions>
std::optional<std::int64_t> position_in(const Positions& positions, const std::string& key) {
  const auto found = positions.find(key);
  return found == positions.end() ? std::nullopt : found->second;
}

}  // namespace

std::string value_key(std::string_view cell, DecimalMark mark) {
  std::string key = name_form(cell);
  if (const std::optional<bool> truth = parse_truth(key)) return *truth ? "true" : "false";
  return whole_digits(key, mark).value_or(key);
}

std::string likeness_key(std::string_view cell, DecimalMark mark) {
  std::string key = fold_case(value_key(plain_form(cell), mark));
  if (key == "true" || key == "yes") return "1";
  if (key == "false" || key == "no") return "0";
  if (!key.empty() && key.find_first_not_of("0123456789") == key.npos)
    return key.substr(std::min(key.find_first_not_of('0'), key.size() - 1));
  if (key.find_first_of(".,") != key.npos && key.find_first_not_of("+-0123456789.,") == key.npos) {
    const auto number = parse_number(key, mark == DecimalMark::comma ? mark : DecimalMark::point);
    if (number) return fmt::format("{}", number->value);
  }
  // No cell holds a zero byte, so no other key is like this one.
  const std::optional<double> time = parse_date(key, DateOrder::unknown);
  return time ? '\0' + fmt::format("{}", *time) : key;
}

Categories::Categories(std::span<const std::string> names, DecimalMark mark) : mark_(mark) {
  for (std::int64_t i = 0; i < std::ssize(names); ++i) {
    by_value_[names[i]] = i;
    by_value_.try_emplace(value_key(names[i], mark), i);
    const auto [entry, is_first] = by_likeness_.try_emplace(likeness_key(names[i], mark), i);
    if (!is_first) entry->second.reset();
  }
}

std::optional<std::int64_t> Categories::find(std::string_view cell) const {
  const std::optional<std::int64_t> own = position_in(by_value_, std::string(cell));
  return own ? own : position_in(by_value_, value_key(cell, mark_));
}

std::optional<std::int64_t> Categories::find_like(std::string_view cell) const {
  return position_in(by_likeness_, likeness_key(cell, mark_));
}

}  // namespace ingot

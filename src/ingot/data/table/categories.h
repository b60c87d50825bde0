#pragma once

// Which spellings name the same category or class.

#include <optional>
#include <span>
#include <string>
#include <unordered_map>

#include "ingot/data/table/cells.h"

namespace ingot {

/// A key shared by spellings that certainly mean the same: those that differ only in white space or
/// Unicode form; 1, +1, 1.0 and 1e+00; True and TRUE.
std::string value_key(std::string_view cell, DecimalMark mark = DecimalMark::point);

/// A looser key, shared by spellings that may or may not mean the same: those that differ in case;
/// x² and x2; 020 and 20; 1.5 and 1.50; True, yes and 1; or two ways to write a date.
std::string likeness_key(std::string_view cell, DecimalMark mark = DecimalMark::point);

/// Finds a cell among the categories or classes that a model knows.
class Categories {
 public:
  explicit Categories(std::span<const std::string> names, DecimalMark mark = DecimalMark::point);

  /// The position of the name that is the cell's own, or else has its `value_key`.
  std::optional<std::int64_t> find(std::string_view cell) const;
  /// The position of the only name that has its `likeness_key`.
  std::optional<std::int64_t> find_like(std::string_view cell) const;

 private:
  using Positions = std::unordered_map<std::string, std::optional<std::int64_t>>;

  DecimalMark mark_;
  Positions by_value_;
  /// Nothing for a key that several names have.
  Positions by_likeness_;
};

}  // namespace ingot

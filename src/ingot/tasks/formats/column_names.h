#pragma once

#include <unordered_map>

#include "ingot/tasks/description.h"

namespace ingot::tasks {

/// Finds a file's columns or arrays by the names that a user or a model has for them.
class ColumnNames {
 public:
  /// `noun` is what messages call one.
  ColumnNames(Strings names, std::string origin, std::string_view noun);

  const std::string& operator[](std::size_t index) const { return names_[index]; }

  /// The one of that name; or else the one whose name differs only in case, spaces or marks between
  /// its words. None, or several, is an `InputError`.
  std::size_t at(const std::string& name) const;
  /// The same; but with no name, the only one called as targets usually are.
  std::size_t target(const std::string& name) const;

 private:
  Strings names_;
  std::string origin_;
  std::string_view noun_;
  std::unordered_multimap<std::string, std::size_t> by_key_;
};

}  // namespace ingot::tasks

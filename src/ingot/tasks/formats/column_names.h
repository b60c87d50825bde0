#pragma once

#include <unordered_map>

#include "ingot/tasks/config/config.h"

namespace ingot::tasks {

/// Finds a file's columns or arrays by the names that a user or a model has for them.
class ColumnNames {
 public:
  /// `noun` is what messages call one, and `remedy` what they advise if a name is like none.
  ColumnNames(Strings names, std::string origin, std::string_view noun, std::string remedy = {});

  /// Whether it is what targets are usually called.
  static bool is_usual_target(std::string_view name);

  const std::string& operator[](std::size_t index) const { return names_[index]; }

  /// The one of that name; or else the one whose name differs only in case, spaces or marks between
  /// its words. None, or several, is an `InputError`.
  std::size_t at(const std::string& name) const;
  /// As `at`, for each of `wanted`. No column is matched twice, and one whose name is exactly in
  /// `wanted` or `others` matches no other name.
  std::vector<std::size_t> each_of(const Strings& wanted, const Strings& others = {}) const;
  /// As `at`; but with no name, the only one called as targets usually are.
  std::size_t target(const std::string& name) const;

 private:
  Strings names_;
  std::string origin_;
  std::string_view noun_;
  std::string remedy_;
  std::unordered_multimap<std::string, std::size_t> by_key_;
};

}  // namespace ingot::tasks

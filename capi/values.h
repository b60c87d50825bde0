#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "ingot/c.h"
#include "ingot/tasks/model/example.h"

/// Deques, since callers hold pointers into what was added earlier.
struct ingot_values {
  struct Item {
    ingot::Value value;
    /// An array's sizes, kept here so that `ingot_get_array` can point to them.
    std::vector<std::int64_t> shape;
  };
  struct List {
    std::string name;
    std::deque<Item> items;
  };

  /// An array must already be evaluated.
  void add(std::string_view name, ingot::Value value);
  void add_each(std::string_view name, const std::vector<std::string>& texts);

  std::deque<List> lists;
};

namespace ingot::capi {

using Values = std::unique_ptr<ingot_values>;

/// Refuses targets that are not exactly one list.
const ingot_values::List& only_list(const ingot_values& targets);

}  // namespace ingot::capi

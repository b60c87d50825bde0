#pragma once

#include <algorithm>

#include "ingot/base/format.h"

namespace ingot::python {

/// The enumerator whose place among `names` is that of `name`.
template <class Enum>
Enum choice(std::string_view function, std::string_view name,
            std::initializer_list<std::string_view> names) {
  const auto* const found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) {
    fail("{}: expected one of {}, got '{}'.", function, join(names), printable(name));
  }
  return static_cast<Enum>(found - names.begin());
}

}  // namespace ingot::python

#pragma once

#include <utility>

namespace ingot {

/// Makes an object that is never destroyed. Use it for a function's static, which other threads may
/// still be using while the process exits.
template <class T, class... Args>
T& immortal(Args&&... args) {
  return *new T(std::forward<Args>(args)...);
}

}  // namespace ingot

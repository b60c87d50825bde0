#pragma once

#include <utility>

namespace ingot {

/// An object for a function's static that is never destroyed, since other threads may still be
/// using it while the process exits.
template <class T, class... Args>
T& immortal(Args&&... args) {
  return *new T(std::forward<Args>(args)...);
}

}  // namespace ingot

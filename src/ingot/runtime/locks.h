#pragma once

#include <algorithm>
#include <vector>

#include "ingot/graph/node.h"

namespace ingot {

/// The variables that a call uses, as one lock. Holding it throughout makes the call see all old or
/// all new values of another thread's updates. Taking them in address order rules out deadlock.
class VariableLocks {
 public:
  /// Each variable may be added once.
  void add(VariableState* state, bool writes) {
    const Entry entry{state, writes};
    entries_.insert(std::ranges::lower_bound(entries_, state, {}, &Entry::state), entry);
  }

  void lock() {
    for (const auto& [state, writes] : entries_)
      writes ? state->mutex.lock() : state->mutex.lock_shared();
  }

  void unlock() {
    for (const auto& [state, writes] : entries_)
      writes ? state->mutex.unlock() : state->mutex.unlock_shared();
  }

 private:
  struct Entry {
    VariableState* state;
    bool writes;
  };
  std::vector<Entry> entries_;
};

}  // namespace ingot

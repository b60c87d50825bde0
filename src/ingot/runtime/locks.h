#pragma once

#include <algorithm>
#include <vector>

#include "ingot/base/lock.h"
#include "ingot/graph/node.h"

namespace ingot {

/// The variables that a call uses, as one lock. A call holds it throughout, and so sees all or none
/// of another thread's updates. The mutexes are taken in address order, which rules out deadlock.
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

  bool try_lock() {
    const auto taken = std::ranges::find_if_not(entries_, [](const Entry& entry) {
      return entry.writes ? entry.state->mutex.try_lock() : entry.state->mutex.try_lock_shared();
    });
    if (taken == entries_.end()) return true;
    std::for_each(entries_.begin(), taken, release);
    return false;
  }

  void unlock() { std::ranges::for_each(entries_, release); }

  friend void renew(VariableLocks& locks) {
    for (const Entry& entry : locks.entries_) renew(entry.state->mutex);
  }

 private:
  struct Entry {
    VariableState* state;
    bool writes;
  };

  static void release(const Entry& entry) {
    entry.writes ? entry.state->mutex.unlock() : entry.state->mutex.unlock_shared();
  }

  std::vector<Entry> entries_;
};

}  // namespace ingot

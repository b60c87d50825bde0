#pragma once

#include <map>
#include <mutex>

#include "ingot/gpu/runtime/driver.h"

namespace ingot::gpu {

/// Device buffers, kept for reuse because the driver is slow to make and to free them. A buffer may
/// come back while work on it is pending: its next user's work is behind that in the queue.
class Pool {
 public:
  explicit Pool(Driver& driver) : driver_(driver) {}

  /// Null if the device has no room, even with the pool emptied.
  void* take(std::int64_t bytes);
  void give_back(void* buffer, std::int64_t bytes);
  /// Returns the idle buffers to the driver.
  void trim();

 private:
  void empty();

  Driver& driver_;
  std::mutex mutex_;  // for all below
  std::multimap<std::int64_t, void*> idle_;
  std::int64_t idle_bytes_ = 0;
};

}  // namespace ingot::gpu

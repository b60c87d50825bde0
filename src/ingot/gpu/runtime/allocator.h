#pragma once

#include <map>
#include <mutex>

#include "ingot/gpu/runtime/driver.h"

namespace ingot::gpu {

/// A caching allocator of device buffers, since the driver is slow to make and to free them. A
/// buffer may be released while work on it is pending: its next user's work is later in the same
/// queue.
class Allocator {
 public:
  explicit Allocator(Driver& driver) : driver_(driver) {}

  /// Null if the device has no room, even with the idle buffers released.
  void* allocate(std::int64_t bytes);
  void release(void* buffer, std::int64_t bytes);
  /// Returns the idle buffers to the driver.
  void trim();

 private:
  void release_idle();

  Driver& driver_;
  std::mutex mutex_;  // for all below
  std::multimap<std::int64_t, void*> idle_;
  std::int64_t idle_bytes_ = 0;
};

}  // namespace ingot::gpu

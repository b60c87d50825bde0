#include "ingot/base/memory.h"

#include <cstdlib>

#include "ingot/base/format.h"
#include "ingot/base/os/system.h"

namespace ingot {

Memory allocate(std::int64_t bytes) {
  // malloc with slack, because glibc's aligned_alloc bypasses its per-thread cache.
  auto space = static_cast<std::size_t>(bytes) + kAlignment;
  void* const block = bytes < 0 ? nullptr : std::malloc(space);
  if (block == nullptr) fail("Out of memory: the system refused {} bytes.", bytes);
  void* start = block;
  std::align(kAlignment, bytes, start, space);
  prefer_huge_pages(start, bytes);
  return {static_cast<std::byte*>(start), [block](std::byte*) { std::free(block); }};
}

Memory borrow(const void* data) {
  return {Memory(), static_cast<std::byte*>(const_cast<void*>(data))};
}

}  // namespace ingot

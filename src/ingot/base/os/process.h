#pragma once

// This process, its cores and its shared libraries. All is inline, because the plugins use it too
// and are not linked with the core library.

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <ctime>
#include <string>
#include <vector>

namespace ingot {

inline int process_id() { return getpid(); }

/// Has every `fork` call these handlers. Any of them may be null. Returns whether it could.
inline bool around_fork(void (*before)(), void (*in_parent)(), void (*in_child)()) {
  return pthread_atfork(before, in_parent, in_child) == 0;
}

/// As `std::atexit`, but the handler gets the exit status, and a null pointer.
inline void at_exit_with_status(void (*handler)(int, void*)) { on_exit(handler, nullptr); }

/// 1 for each core that this thread may run on, and 0 for the others. Its length is fixed.
inline std::vector<int> affinity_mask() {
  std::vector<cpu_set_t> sets(8);  // room for 8,192 cores, the most that Linux supports
  const std::size_t bytes = sets.size() * sizeof(cpu_set_t);
  sched_getaffinity(0, bytes, sets.data());
  std::vector<int> mask(bytes * 8);
  for (std::size_t i = 0; i < mask.size(); ++i)
    mask[i] = CPU_ISSET_S(i, bytes, sets.data()) ? 1 : 0;
  return mask;
}

/// A monotonic clock that ticks every few milliseconds, and is much cheaper than `steady_clock`.
inline std::chrono::nanoseconds coarse_time() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

/// Loads a shared library for the life of the process. Null if that fails.
inline void* load_library(const std::string& file) { return dlopen(file.c_str(), RTLD_NOW); }
/// Null if the library has no such symbol.
inline void* find_symbol(void* library, const char* name) { return dlsym(library, name); }

/// Whether the loader can find a library. This does not load it, nor look for what it needs.
inline bool library_exists(const std::string& file) {
  return dlopen(file.c_str(), RTLD_LAZY | RTLD_NOLOAD) != nullptr || dlerror() == nullptr;
}

/// The file of the loaded library that holds `address`.
inline std::string library_holding(const void* address) {
  Dl_info library{};
  dladdr(address, &library);
  return library.dli_fname;
}

}  // namespace ingot

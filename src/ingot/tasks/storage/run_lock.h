#pragma once

#include <filesystem>

#include "ingot/base/os/system.h"

namespace ingot::tasks {

/// It is in the folder while a run is, and stays there, without effect, if that is killed.
inline constexpr const char* kLockFile = ".lock";

/// The sole right to write a run's folder. The system takes it back when the process ends, however
/// it ends, so no lock is ever stale.
class RunLock {
 public:
  /// The folder must exist. Throws an `InputError` if another run has it.
  explicit RunLock(const std::filesystem::path& folder);

 private:
  std::optional<FileLock> lock_;
};

}  // namespace ingot::tasks

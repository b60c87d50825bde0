#include "ingot/tasks/storage/run_lock.h"

#include "ingot/base/format.h"
#include "ingot/base/log.h"

namespace ingot::tasks {

RunLock::RunLock(const std::filesystem::path& folder) {
  std::error_code error;
  lock_ = lock_file(folder / kLockFile, error);
  if (error == std::errc::operation_would_block) {
    throw InputError(fmt::format("{}: another run is writing to it.", folder.string()),
                     "Wait for that one to end, or choose another --out.");
  }
  if (!lock_)
    throw InputError(fmt::format("{}: cannot be written: {}.", folder.string(), error.message()));
  if (!error) return;
  log_message(LogLevel::warning,  // some network file systems have no locks
              fmt::format("{}: cannot be locked: {}. Start no other run in it.", folder.string(),
                          error.message()));
}

}  // namespace ingot::tasks

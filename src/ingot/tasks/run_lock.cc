#include "ingot/tasks/run_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>

#include "ingot/base/format.h"
#include "ingot/base/log.h"

namespace ingot::tasks {

RunLock::RunLock(const std::filesystem::path& folder)
    : descriptor_(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  if (descriptor_ >= 0 && flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return;
  const int error = errno;
  const std::string reason = std::generic_category().message(error);
  if (descriptor_ < 0)
    throw InputError(fmt::format("{}: cannot be opened: {}.", folder.string(), reason));
  if (error == EWOULDBLOCK) {
    close(descriptor_);
    throw InputError(fmt::format("{}: another run is writing to it.", folder.string()),
                     "Wait for that one to end, or choose another --out.");
  }
  log_message(
      LogLevel::warning,  // some network file systems have no locks
      fmt::format("{}: cannot be locked: {}. Start no other run in it.", folder.string(), reason));
}

RunLock::~RunLock() { close(descriptor_); }

}  // namespace ingot::tasks

#include "ingot/tasks/storage/run_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "ingot/base/format.h"
#include "ingot/base/log.h"

namespace ingot::tasks {
namespace {

bool is_file_at(int descriptor, const std::filesystem::path& path) {
  struct stat opened = {};
  struct stat named = {};
  return fstat(descriptor, &opened) == 0 && stat(path.c_str(), &named) == 0 &&
         opened.st_ino == named.st_ino;
}

}  // namespace

// NFS tells other machines only of a lock on a regular file that is open for writing.
RunLock::RunLock(const std::filesystem::path& folder)
    : path_(folder / kLockFile),
      descriptor_(open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
  const int error = descriptor_ >= 0 && flock(descriptor_, LOCK_EX | LOCK_NB) == 0 ? 0 : errno;
  const std::string reason = std::generic_category().message(error);
  if (descriptor_ < 0)
    throw InputError(fmt::format("{}: cannot be written: {}.", folder.string(), reason));
  // A run that was just ending may have removed the file, and a third have made it anew.
  if (error == EWOULDBLOCK || !is_file_at(descriptor_, path_)) {
    close(descriptor_);
    throw InputError(fmt::format("{}: another run is writing to it.", folder.string()),
                     "Wait for that one to end, or choose another --out.");
  }
  if (error == 0) return;
  log_message(
      LogLevel::warning,  // some network file systems have no locks
      fmt::format("{}: cannot be locked: {}. Start no other run in it.", folder.string(), reason));
}

RunLock::~RunLock() {
  unlink(path_.c_str());
  close(descriptor_);
}

}  // namespace ingot::tasks

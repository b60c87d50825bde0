#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "ingot/base/os/system.h"

namespace ingot {

std::optional<FileLock> lock_file(const std::filesystem::path& path, std::error_code& error) {
  // NFS tells other machines only of a lock on a regular file that is open for writing.
  const int file = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  error.assign(file >= 0 && flock(file, LOCK_EX | LOCK_NB) == 0 ? 0 : errno,
               std::generic_category());
  if (file < 0) return std::nullopt;
  // A holder that was just ending may have removed the file, and a third process made it anew.
  struct stat opened = {};
  struct stat named = {};
  if (fstat(file, &opened) != 0 || stat(path.c_str(), &named) != 0 || opened.st_ino != named.st_ino)
    error = std::make_error_code(std::errc::operation_would_block);
  if (error == std::errc::operation_would_block) {
    close(file);
    return std::nullopt;
  }
  const auto release = [path, file](void*) {
    unlink(path.c_str());
    close(file);
  };
  return FileLock(nullptr, release);
}

}  // namespace ingot

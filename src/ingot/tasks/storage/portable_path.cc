#include "ingot/tasks/storage/portable_path.h"

namespace ingot::tasks {

namespace fs = std::filesystem;

fs::path portable(const fs::path& path, const fs::path& base) {
  if (path.is_relative()) return path;
  const fs::path whole = (path / "").lexically_normal().parent_path();
  std::error_code no_working_folder;
  const fs::path folder = fs::absolute(base, no_working_folder).lexically_normal();
  const fs::path within = whole.lexically_relative(folder);
  return folder.has_relative_path() && !within.empty() && *within.begin() != ".."
             ? within
             : whole.filename();
}

}  // namespace ingot::tasks

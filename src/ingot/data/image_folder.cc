#include "ingot/data/image_folder.h"

#include <algorithm>
#include <set>

#include "ingot/base/format.h"
#include "ingot/base/interrupt.h"
#include "ingot/data/image_file.h"

namespace ingot {
namespace {

/// `above` holds the folders that are being listed, to which a link might lead back.
void list_images(const std::filesystem::path& folder, const std::string& label,
                 std::set<std::filesystem::path> above, ImageFolder& found) {
  if (!above.insert(std::filesystem::canonical(folder)).second) {
    found.skipped.push_back(folder);
    return;
  }
  std::vector<std::filesystem::directory_entry> entries(std::filesystem::directory_iterator(folder),
                                                        {});
  if (entries.empty() && !label.empty()) found.skipped.push_back(folder);
  std::sort(entries.begin(), entries.end());
  for (const std::filesystem::directory_entry& entry : entries) {
    check_interrupt();
    const std::string name = entry.path().filename();
    const bool hidden = name.starts_with('.') || name == "__MACOSX";
    // A broken link with an image's name is listed, so that reading it names it.
    if (std::error_code broken; !hidden && entry.is_directory(broken)) {
      list_images(entry, label.empty() ? name : label, above, found);
    } else if (!hidden && !entry.is_other(broken) &&
               (names_image(name) || starts_as_image(entry))) {
      found.files.push_back(entry);
      found.labels.push_back(label);
    } else {
      found.skipped.push_back(entry);
    }
  }
}

}  // namespace

ImageFolder::ImageFolder(const std::filesystem::path& folder) {
  try {
    list_images(folder, "", {}, *this);
  } catch (const std::filesystem::filesystem_error& error) {
    throw InputError(fmt::format("{}: cannot be read: {}.",
                                 printable_path(error.path1().empty() ? folder : error.path1()),
                                 error.code().message()));
  }
}

Column image_column(std::vector<std::filesystem::path> files, const ImageShape& shape) {
  const std::int64_t count = std::ssize(files);
  return on_demand(
      count, {shape.height, shape.width, shape.channels}, uint8,
      [files = std::move(files), shape](std::int64_t row, std::uint64_t, std::span<std::byte> out) {
        write_example(read_image(files[row], shape), /*as_line=*/false, out);
      });
}

}  // namespace ingot

#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "ingot/data/image.h"

namespace ingot {

/// The images under a folder, at any depth, in the order of their paths. Those in a format that
/// cannot be read are listed too, so that reading them names them.
struct ImageFolder {
  /// An `InputError` if the folder, or one within it, cannot be read.
  explicit ImageFolder(const std::filesystem::path& folder);

  std::vector<std::filesystem::path> files;
  /// For each file, the name of the subfolder that it is under; empty if it lies at the top.
  std::vector<std::string> labels;
  /// The other files, empty folders, and all that is hidden: `.DS_Store`, `._cat.jpg`, `__MACOSX`.
  std::vector<std::filesystem::path> skipped;
};

/// Rows of uint8 with that `shape`. Each file is read when a batch asks for it.
Column image_column(std::vector<std::filesystem::path> files, const ImageShape& shape);

}  // namespace ingot

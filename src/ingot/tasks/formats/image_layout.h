#pragma once

// What the subfolders of a folder of images stand for: classes, or the parts of a split.

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "ingot/tasks/parts/records.h"

namespace ingot::tasks {

enum class DataPart : std::uint8_t { train, validation, test, none };

class ImageLayout {
 public:
  /// Goes by which names stand under which among the `files`, and by what the names say. Where that
  /// leaves a doubt, it throws an `InputError`, unless the options name a format: then the
  /// subfolders are classes.
  ImageLayout(const std::filesystem::path& folder, const std::vector<std::filesystem::path>& files,
              const ReadOptions& options);

  struct Place {
    /// `train`, if the folder has no parts.
    DataPart part;
    /// The name of the class's folder; empty if the file lies in none.
    std::string label;
    /// The first folder on the way to the file; empty if it lies at the top.
    std::string top;
  };
  /// Of any file under the folder.
  Place place_of(const std::filesystem::path& file) const;

  /// As in cat/1.png, train/cat/1.png and cat/train/1.png.
  enum class Order : std::uint8_t { classes, parts_first, classes_first };
  Order order() const { return order_; }

 private:
  /// The first two folders on the way to a file, as far as there are any.
  std::pair<std::string, std::string> folders_of(const std::filesystem::path& file) const;

  std::size_t prefix_length_;
  Order order_ = Order::classes;
  std::map<std::string, DataPart> parts_;
};

}  // namespace ingot::tasks

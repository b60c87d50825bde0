#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string_view>

namespace ingot {

struct EventFileOptions {
  /// Starts the folder's first file anew. A run that resumes does, and adds its history again, so
  /// that steps which were lost with the old process do not show twice.
  bool replace = false;
};

/// Curves for TensorBoard, which finds them with `tensorboard --logdir FOLDER`.
class EventFile {
 public:
  /// Makes the folder if need be, and starts a file beside any that are there.
  explicit EventFile(const std::filesystem::path& folder, EventFileOptions options = {});

  /// One point of the curve `name`, such as "loss/train". A running TensorBoard sees it at once.
  void add(std::string_view name, std::int64_t step, double value);

 private:
  void write(std::string_view fields);

  std::filesystem::path path_;
  std::ofstream file_;
};

}  // namespace ingot

#include "ingot/tasks/dataset/checksum.h"

#include <zlib.h>

#include "ingot/base/format.h"

namespace ingot::tasks {
namespace {

/// A file that cannot be read is for its encoder to name.
std::string name_and_size(const std::filesystem::path& file) {
  std::error_code unknown_size;
  return file.filename().string() + std::to_string(std::filesystem::file_size(file, unknown_size));
}

}  // namespace

std::uint32_t checksum_of(std::string_view bytes, std::uint32_t before) {
  if (bytes.empty()) return before;  // zlib starts anew on a null pointer
  return crc32_z(before, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

std::string checksum_text(std::string_view bytes) {
  return fmt::format("{:08x}", checksum_of(bytes));
}

std::uint32_t checksum_of(const Records& records) {
  std::uint32_t sum = 0;
  const auto add_text = [&](const std::string& text) {
    sum = checksum_of({text.c_str(), text.size() + 1}, sum);
  };
  for (const Field& field : records.inputs) {
    for (const std::string& text : field.texts)
      add_text(field.is_media() ? name_and_size(text) : text);
    for (const Column& column : field.columns) {
      const Tensor values = column.values();
      const std::span<const std::byte> bytes = values.bytes();
      sum = checksum_of({reinterpret_cast<const char*>(bytes.data()), bytes.size()}, sum);
    }
  }
  for (const std::string& target : records.targets) add_text(target);
  return sum;
}

}  // namespace ingot::tasks

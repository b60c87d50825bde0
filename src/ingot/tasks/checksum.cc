#include "ingot/tasks/checksum.h"

#include <zlib.h>

#include <fstream>

#include "ingot/base/philox.h"

namespace ingot::tasks {
namespace {

/// Far more than a header, and yet a large data set is not read one more time.
constexpr std::size_t kComparedBytes = 1 << 16;

bool holds_paths(const Field& field) { return field.kind == "image" || field.kind == "audio"; }

/// A file that cannot be read is for its encoder to name.
std::string size_text(const std::filesystem::path& file) {
  std::error_code unknown_size;
  return std::to_string(std::filesystem::file_size(file, unknown_size));
}

std::string name_and_size(const std::filesystem::path& file) {
  return file.filename().string() + size_text(file);
}

std::string start_and_size(const std::filesystem::path& file) {
  std::string start(kComparedBytes, '\0');
  start.resize(std::ifstream(file, std::ios::binary).read(start.data(), kComparedBytes).gcount());
  return start + size_text(file);
}

}  // namespace

std::uint32_t checksum_of(std::string_view bytes, std::uint32_t before) {
  if (bytes.empty()) return before;  // zlib starts anew on a null pointer
  return crc32_z(before, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

std::uint32_t checksum_of(const Records& records) {
  std::uint32_t sum = 0;
  const auto add_text = [&](const std::string& text) {
    sum = checksum_of({text.c_str(), text.size() + 1}, sum);
  };
  for (const Field& field : records.inputs) {
    for (const std::string& text : field.texts)
      add_text(holds_paths(field) ? name_and_size(text) : text);
    for (const Column& column : field.columns) {
      const Tensor values = column.values();
      const std::span<const std::byte> bytes = values.bytes();
      sum = checksum_of({reinterpret_cast<const char*>(bytes.data()), bytes.size()}, sum);
    }
  }
  for (const std::string& target : records.targets) add_text(target);
  return sum;
}

std::vector<std::uint64_t> fingerprints(const Records& records) {
  std::vector<std::uint64_t> hashes(records.size());
  const auto add = [&](std::int64_t row, std::string_view bytes) {
    hashes[row] = derive_key(hashes[row], std::hash<std::string_view>()(bytes));
  };
  for (const Field& field : records.inputs) {
    for (std::int64_t row = 0; row < std::ssize(field.texts); ++row)
      add(row, holds_paths(field) ? start_and_size(field.texts[row]) : field.texts[row]);
    if (!field.texts.empty()) continue;  // any columns were made of them
    for (const Column& column : field.columns) {
      const Tensor values = column.values();
      if (values.bytes().empty()) continue;
      const std::size_t step = values.bytes().size() / values.dim(0).value();
      const char* at = reinterpret_cast<const char*>(values.bytes().data());
      for (std::int64_t row = 0; row < column.size(); at += column.length(row++) * step)
        add(row, {at, column.length(row) * step});
    }
  }
  return hashes;
}

}  // namespace ingot::tasks

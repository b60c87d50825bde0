// An event file is a TFRecord file of TensorBoard's `Event` messages. The six fields that are
// needed are spelled out here, in the wire format of protocol buffers.

#include "ingot/train/event_file.h"

#include <bit>
#include <cerrno>
#include <chrono>
#include <cstdio>

#include "ingot/base/format.h"

namespace ingot {
namespace {

/// A field's first byte: its number, and how its value is stored.
enum FieldKey : char {
  kEventWallTime = 1 << 3 | 1,
  kEventStep = 2 << 3 | 0,
  kEventFileVersion = 3 << 3 | 2,
  kEventSummary = 5 << 3 | 2,
  kSummaryValue = 1 << 3 | 2,
  kValueTag = 1 << 3 | 2,
  kValueNumber = 2 << 3 | 5,
};

std::string little_endian(std::uint64_t bits, int bytes) {
  std::string result;
  for (int i = 0; i < bytes; ++i) result += static_cast<char>(bits >> 8 * i);
  return result;
}

std::string varint(std::uint64_t number) {
  std::string result;
  for (; number >= 0x80; number >>= 7) result += static_cast<char>(number | 0x80);
  return result + static_cast<char>(number);
}

std::string field(FieldKey key, const std::string& value) { return static_cast<char>(key) + value; }

std::string sized_field(FieldKey key, std::string_view content) {
  return field(key, varint(content.size()).append(content));
}

/// `bytes`, and their CRC-32C as TFRecord masks it. (The CRC in zlib has another polynomial.)
std::string with_checksum(const std::string& bytes) {
  std::uint32_t crc = ~0U;
  for (const char byte : bytes) {
    crc ^= static_cast<unsigned char>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1) * 0x82F63B78;
  }
  return bytes + little_endian(std::rotr(~crc, 15) + 0xA282EAD8, 4);
}

Error unwritable(const std::filesystem::path& path, std::error_code reason) {
  return Error(fmt::format("{}: cannot be written: {}.", path.string(), reason.message()), {},
               Site());
}

/// Creates an empty file named `first`, or that and a number. They sort in the order of their
/// making, which is the one that TensorBoard reads them in.
std::filesystem::path claim_file(const std::string& first) {
  for (int number = 1;; ++number) {
    const std::string path = number == 1 ? first : fmt::format("{}.{:06}", first, number);
    if (std::FILE* const file = std::fopen(path.c_str(), "wxe")) {
      std::fclose(file);
      return path;
    }
    if (errno != EEXIST) throw unwritable(path, {errno, std::generic_category()});
  }
}

}  // namespace

// TensorBoard reads the files that have "tfevents" in their names.
EventFile::EventFile(const std::filesystem::path& folder, EventFileOptions options)
    : path_(folder / "events.out.tfevents.ingot") {
  std::error_code reason;
  std::filesystem::create_directories(folder, reason);
  if (reason) throw unwritable(path_, reason);
  if (!options.replace) path_ = claim_file(path_);
  file_.open(path_, std::ios::binary);
  write(sized_field(kEventFileVersion, "brain.Event:2"));
}

void EventFile::add(std::string_view name, std::int64_t step, double value) {
  const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(value));
  const std::string point =
      sized_field(kValueTag, name) + field(kValueNumber, little_endian(bits, 4));
  write(field(kEventStep, varint(step)) +
        sized_field(kEventSummary, sized_field(kSummaryValue, point)));
}

void EventFile::write(std::string_view fields) {
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  const std::string event =
      field(kEventWallTime, little_endian(std::bit_cast<std::uint64_t>(now.count()), 8))
          .append(fields);
  file_ << with_checksum(little_endian(event.size(), 8)) << with_checksum(event) << std::flush;
  if (!file_) throw unwritable(path_, {errno, std::generic_category()});
}

}  // namespace ingot

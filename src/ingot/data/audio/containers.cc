// The lengths that recordings' files declare, against what they hold.

#include <algorithm>
#include <cctype>
#include <cmath>
#include <regex>

#include "ingot/base/format.h"
#include "ingot/data/audio/decoder.h"

namespace ingot {
namespace {

/// A program that writes to a pipe cannot know the length, and declares about the most that fits
/// in 31, 32, 63 or 64 bits.
bool is_placeholder(double size) {
  return std::abs(size - 0x1p31) <= 0x1p24 || std::abs(size - 0x1p32) <= 0x1p24 || size > 0x1p60;
}

[[noreturn]] void reject_as_long(const Sound& sound) {
  throw BadSound(
      fmt::format("it ends after {} samples by its header, but more follows.", sound.frames()));
}

std::size_t chunk_size(std::string_view header, bool big_endian) {
  std::size_t size = 0;
  for (int i = 0; i < 4; ++i)
    size = size << 8 | static_cast<unsigned char>(header[big_endian ? 4 + i : 7 - i]);
  return size;
}

/// Whether what follows the samples' chunk is sound, and not padding, tags or other chunks.
bool is_more_sound(std::string_view rest) {
  constexpr std::size_t kMostStrayBytes = 1024;
  const std::size_t first = rest.find_first_not_of('\0');
  if (first == rest.npos || rest.size() - first <= kMostStrayBytes) return false;
  rest.remove_prefix(first);
  return rest.starts_with("RIFF") || !std::ranges::all_of(rest.substr(0, 3), [](unsigned char c) {
           return std::isalnum(c) != 0 || c == '_';
         });
}

/// WAV and AIFF.
void check_chunks(std::string_view file, const Sound& sound) {
  const bool big_endian = !file.starts_with("RIFF");
  for (std::size_t at = 12; at + 8 <= file.size();) {
    const std::string_view chunk = file.substr(at);
    const std::size_t size = chunk_size(chunk, big_endian);
    at += 8 + size + size % 2;
    if (!chunk.starts_with("data") && !chunk.starts_with("SSND")) continue;
    if (8 + size > chunk.size() && !is_placeholder(static_cast<double>(size)))
      sound.reject_as_short();
    // libsndfile reads on to the end of a file whose header was never filled in.
    if (size > 0 && at < file.size() && is_more_sound(file.substr(at))) reject_as_long(sound);
    return;
  }
}

/// libsndfile reads only the first stream of a chain.
void check_ogg_pages(std::string_view file, const Sound& sound) {
  constexpr std::size_t kHeader = 27;  // whose last byte counts the lengths that follow it
  constexpr char kFirstPage = 2;
  for (bool begun = false; file.starts_with("OggS") && file.size() >= kHeader;) {
    const bool is_first = (file[5] & kFirstPage) != 0;
    if (is_first && begun) reject_as_long(sound);
    begun = !is_first;
    std::size_t size = kHeader;
    for (const unsigned char length : file.substr(kHeader, file[kHeader - 1] & 0xff))
      size += 1 + length;
    file.remove_prefix(std::min(size, file.size()));
  }
}

/// libsndfile takes a SPHERE file's length from its size.
void check_sphere(std::string_view file, const Sound& sound) {
  static const std::regex kCount(R"(sample_count -i (\d{1,12}))");
  const std::string header(file.substr(0, 1024));
  if (std::smatch count;
      std::regex_search(header, count, kCount) && sound.frames() < std::stoll(count[1]))
    sound.reject_as_short();
}

/// For most uncompressed formats libsndfile lowers the header's length to what the file has, and
/// says so only in its log.
void check_log(const char* log, const Sound& sound) {
  static const std::regex kCorrection(
      R"((?:data|Data Size|riff|Riff size) +: (\d{1,20}) \(should be (\d{1,20})\))");
  if (std::strstr(log, "truncated file") != nullptr) sound.reject_as_short();
  std::cmatch sizes;
  if (!std::regex_search(log, sizes, kCorrection)) return;
  const double declared = std::stod(sizes[1]);
  if (declared > std::stod(sizes[2]) && !is_placeholder(declared)) sound.reject_as_short();
}

}  // namespace

void check_container(std::string_view file, const char* log, const Sound& sound) {
  const std::string_view mark = file.substr(0, 4);
  // The log has room for little, and tags may fill it.
  if (mark == "RIFF" || mark == "RIFX" || mark == "FORM") return check_chunks(file, sound);
  if (mark == "OggS") return check_ogg_pages(file, sound);
  if (mark == "NIST") return check_sphere(file, sound);
  check_log(log, sound);
}

}  // namespace ingot

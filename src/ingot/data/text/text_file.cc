#include "ingot/data/text/text_file.h"

#include <unicode/ucnv.h>
#include <unicode/ucnv_cb.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <iostream>
#include <iterator>

#include "ingot/base/format.h"
#include "ingot/base/interrupt.h"
#include "ingot/base/log.h"
#include "ingot/base/os/system.h"

namespace ingot {
namespace {

constexpr std::string_view kSpaces = " \t";
constexpr std::string_view kByteOrderMark = "\uFEFF";
constexpr std::string_view kNameTheEncoding =
    "Name its encoding with --encoding, such as windows-1252 or UTF-16.";
constexpr std::string_view kIfNotText =
    "Save a workbook as CSV, unpack a compressed file first, and give an image or a recording by a "
    "path that ends in .png, .wav or the like. For text in UTF-16, add --encoding UTF-16.";
/// ICU's lengths are 32-bit, and a byte may take three in UTF-8.
constexpr std::size_t kMostBytes = std::size_t{512} << 20;
constexpr std::size_t kLongestLine = std::size_t{16} << 20;

/// ICU's own substitute is a control character in some encodings, and is not reported.
void replace_and_note(const void* damaged, UConverterToUnicodeArgs* arguments, const char*,
                      std::int32_t, UConverterCallbackReason reason, UErrorCode* status) {
  if (reason > UCNV_IRREGULAR) return;  // the converter is being reset or closed
  *static_cast<bool*>(const_cast<void*>(damaged)) = true;
  *status = U_ZERO_ERROR;
  ucnv_cbToUWriteUChars(arguments, u"\uFFFD", 1, 0, status);
}

std::string to_utf8(std::string_view bytes, const std::string& encoding, bool& damaged) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUConverterPointer converter(ucnv_open(encoding.c_str(), &status));
  if (U_FAILURE(status) != 0) {
    throw InputError(fmt::format("There is no encoding named '{}'.", printable(encoding)),
                     "Give a name such as UTF-8, UTF-16, windows-1252 or Shift_JIS.");
  }
  ucnv_setToUCallBack(converter.getAlias(), replace_and_note, &damaged, nullptr, nullptr, &status);
  std::string text;
  icu::UnicodeString(bytes.data(), static_cast<std::int32_t>(bytes.size()), converter.getAlias(),
                     status)
      .toUTF8String(text);
  if (U_FAILURE(status) != 0) fail("ICU could not decode the text: {}.", u_errorName(status));
  return text;
}

std::vector<std::string> split_lines(std::string_view text) {
  std::vector<std::string> lines;
  while (!text.empty()) {
    check_interrupt();
    std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : text.empty() ? 0 : 1);
    // On any line, since files get joined end to end.
    if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
    lines.emplace_back(line);
  }
  return lines;
}

[[noreturn]] void reject_size(const std::string& name) {
  throw InputError(
      fmt::format("{}: a file of text that is read whole may take {} MiB, and this "
                  "one is larger.",
                  name, kMostBytes >> 20));
}

/// No more than it takes to see that there is too much.
std::string standard_input() {
  std::string bytes;
  std::string block(1 << 16, '\0');
  while (bytes.size() <= kMostBytes && std::cin.read(block.data(), std::ssize(block)).gcount() > 0)
    bytes.append(block, 0, std::cin.gcount());
  return bytes;
}

std::string bytes_of(const std::filesystem::path& path) {
  if (path == "-") return standard_input();
  std::error_code unknown_size;
  if (std::filesystem::file_size(path, unknown_size) > kMostBytes && !unknown_size)
    reject_size(path);
  return read_file(path);
}

}  // namespace

TextFile::TextFile(const std::filesystem::path& path, const std::string& encoding)
    : TextFile(path == "-" ? "standard input" : path.string(), bytes_of(path), encoding) {}

TextFile::TextFile(std::string name, std::string_view bytes, const std::string& encoding, Gap gap)
    : name_(std::move(name)), gap_(gap) {
  if (bytes.size() > kMostBytes) reject_size(name_);
  lines_ = split_lines(to_utf8(bytes, encoding, has_undecoded_));

  const auto line_with = [&](std::string_view part) {
    const auto has_part = [&](const std::string& line) { return line.find(part) != line.npos; };
    return std::ranges::find_if(lines_, has_part) - lines_.begin() + 1;
  };
  if (const std::int64_t line = line_with({"\0", 1}); line <= std::ssize(lines_))
    reject(line, fmt::format("it holds a zero byte, so it is not text in {}", encoding),
           bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")
               ? "It starts as UTF-16 does: add --encoding UTF-16."
               : kIfNotText);
  const auto too_long = [](const std::string& line) { return line.size() > kLongestLine; };
  if (const auto line = std::ranges::find_if(lines_, too_long); line != lines_.end()) {
    reject(line - lines_.begin() + 1, fmt::format("a line may take {} MiB, and this has {} bytes",
                                                  kLongestLine >> 20, line->size()));
  }
  if (has_undecoded_) {
    log_message(
        LogLevel::warning,
        fmt::format("{}: bytes that are not {} are read as U+FFFD, here and on any later line. {}",
                    place(line_with(kUndecoded)), encoding, kNameTheEncoding));
  }
}

std::string_view TextFile::first_line() const {
  for (const std::string& line : lines_) {
    if (!trim(line).empty()) return trim(line);
  }
  return {};
}

std::string TextFile::place(std::int64_t line) const {
  return fmt::format("{}, line {}", name_, line + (line > gap_.after ? gap_.lines : 0));
}

void TextFile::reject(std::int64_t line, std::string_view cause, std::string_view remedy) const {
  throw InputError(fmt::format("{}: {}.", place(line), cause), remedy, ErrorKind::bad_line);
}

std::string_view trim(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kSpaces), text.size()));
  return text.substr(0, text.find_last_not_of(kSpaces) + 1);
}

}  // namespace ingot

#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace ingot {

/// Lines that a part of a file leaves out: this many `lines`, after line `after`.
struct Gap {
  std::int64_t after = 0;
  std::int64_t lines = 0;
};

/// The lines of a file of text, in UTF-8, for the readers of each format.
class TextFile {
 public:
  /// What stands for bytes that do not decode.
  static constexpr std::string_view kUndecoded = "\uFFFD";

  /// Reads the file, or standard input for "-". `encoding` is any name that ICU knows. Bytes that
  /// do not decode become U+FFFD, with one warning. Lines end in LF, CRLF or CR.
  TextFile(const std::filesystem::path& path, const std::string& encoding = "UTF-8");
  /// The same from memory. Messages number the lines as if the `gap` were filled.
  TextFile(std::string name, std::string_view bytes, const std::string& encoding, Gap gap = {});

  /// Without their ends, and without a byte-order mark.
  const std::vector<std::string>& lines() const { return lines_; }
  /// The first line that is not blank, trimmed; or nothing.
  std::string_view first_line() const;
  bool has_undecoded() const { return has_undecoded_; }
  /// For messages.
  const std::string& name() const { return name_; }

  /// "data.csv, line 7".
  std::string place(std::int64_t line) const;
  /// Throws an `InputError` about a line, counted from 1.
  [[noreturn]] void reject(std::int64_t line, std::string_view cause,
                           std::string_view remedy = {}) const;

 private:
  std::string name_;
  Gap gap_;
  bool has_undecoded_ = false;
  std::vector<std::string> lines_;
};

/// Without the spaces and tabs at its ends.
std::string_view trim(std::string_view text);

}  // namespace ingot

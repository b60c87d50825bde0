#pragma once

// A file of text that is too large to hold, as pieces that can be read in any order.

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace ingot {

struct Piece {
  std::int64_t offset = 0;
  std::int64_t bytes = 0;
  /// The lines of the file before it.
  std::int64_t line = 0;
};

struct PieceOptions {
  /// A piece ends with the line that makes it this large.
  std::int64_t bytes = 1 << 17;
  /// Whether the file is a table, whose quoted cells may hold the ends of lines.
  bool quoted = false;
};

/// Reads the file once. Its line ends must be those of ASCII, which rules out UTF-16. A file that
/// cannot be read, or cut, is an `InputError`.
std::vector<Piece> cut_into_pieces(const std::filesystem::path& path, const PieceOptions& options);

std::string read_piece(const std::filesystem::path& path, const Piece& piece);

}  // namespace ingot

#include "ingot/data/text/pieces.h"

#include <fstream>

#include "ingot/base/format.h"

namespace ingot {
namespace {

/// Beyond the size asked for. It is several times the longest line that the readers take.
constexpr std::int64_t kMostExcessBytes = 64 << 20;

/// Follows a table's quotes, a byte at a time. Only one at the start of a cell opens anything.
class QuoteTracker {
 public:
  bool inside() const { return state_ == State::quoted; }

  void take(char c) {
    if (state_ == State::quoted) {
      if (c == '"') state_ = State::may_open;  // a doubled quote opens it again
    } else if (c == ',' || c == ';' || c == '\t' || c == '|' || c == '\n' || c == '\r') {
      state_ = State::may_open;
    } else if (c != ' ') {
      state_ = c == '"' && state_ == State::may_open ? State::quoted : State::plain;
    }
  }

 private:
  enum class State : std::uint8_t { may_open, plain, quoted };
  State state_ = State::may_open;
};

}  // namespace

std::vector<Piece> cut_into_pieces(const std::filesystem::path& path, const PieceOptions& options) {
  std::ifstream file(path, std::ios::binary);
  std::vector<Piece> pieces(1);
  std::string block(1 << 20, '\0');
  QuoteTracker quotes;
  std::int64_t offset = 0;
  std::int64_t lines = 0;
  char before = '\0';
  while (file.read(block.data(), std::ssize(block)).gcount() > 0) {
    for (const char c : std::string_view(block).substr(0, file.gcount())) {
      if (before == '\n' || (before == '\r' && c != '\n')) {
        ++lines;
        if (pieces.back().bytes >= options.bytes && !quotes.inside())
          pieces.push_back({offset, 0, lines});
      }
      if (options.quoted) quotes.take(c);
      ++pieces.back().bytes;
      ++offset;
      before = c;
    }
    if (pieces.back().bytes > options.bytes + kMostExcessBytes) {
      throw InputError(fmt::format(
          "{}: after line {}, a {} goes on for more than {} MiB.", path.string(),
          pieces.back().line, quotes.inside() ? "quoted cell" : "line", kMostExcessBytes >> 20));
    }
  }
  if (!file.eof()) throw InputError(fmt::format("{}: cannot be read.", path.string()));
  return pieces;
}

std::string read_piece(const std::filesystem::path& path, const Piece& piece) {
  std::string bytes(piece.bytes, '\0');
  if (!std::ifstream(path, std::ios::binary).seekg(piece.offset).read(bytes.data(), piece.bytes)) {
    throw InputError(
        fmt::format("{}: it was removed or shortened while it was in use.", path.string()));
  }
  return bytes;
}

}  // namespace ingot

#include "ingot/data/text/word_vectors.h"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <fstream>
#include <unordered_map>
#include <unordered_set>

#include "ingot/base/format.h"
#include "ingot/base/interrupt.h"
#include "ingot/base/text.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/ops/indexing.h"
#include "ingot/ops/manipulation.h"
#include "ingot/ops/statistics.h"

namespace ingot {
namespace {

using Fields = std::vector<std::string_view>;

void split(std::string_view line, Fields& fields) {
  const auto is_space = [](char c) { return c == ' ' || c == '\t' || c == '\r'; };
  fields.clear();
  for (auto end = line.begin();;) {
    const auto begin = std::find_if_not(end, line.end(), is_space);
    if (begin == line.end()) return;
    end = std::find_if(begin, line.end(), is_space);
    fields.emplace_back(begin, end);
  }
}

class VectorReader {
 public:
  VectorReader(const std::filesystem::path& path,
               const std::optional<std::vector<std::string>>& only)
      : path_(path.string()), keeps_all_(!only) {
    if (only) wanted_.insert(only->begin(), only->end());
  }

  WordVectors read() {
    std::ifstream file(path_, std::ios::binary);
    Fields fields;
    for (std::string line; std::getline(file, line);) {
      check_interrupt();
      constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
      if (++line_ == 1 && line.starts_with(kByteOrderMark)) line.erase(0, kByteOrderMark.size());
      if (line.find('\0') != std::string::npos) {
        reject("expected UTF-8 text, got a zero byte.",
               "Unpack an archive, and convert a binary or UTF-16 file, first.");
      }
      if (line.find_first_not_of('\r', line.find('\r')) != std::string::npos)
        reject("expected lines that end in LF or CRLF, got a lone CR.");
      split(line, fields);
      if (fields.empty() || (width_ == 0 && read_header(fields))) continue;
      read_entry(fields);
    }
    if (!file.eof()) {
      throw InputError(fmt::format("{}: {}.", path_, std::generic_category().message(errno)));
    }
    if (entries_ == 0) throw InputError(fmt::format("{}: it holds no word vectors.", path_));
    if (promised_ && *promised_ != entries_) {
      throw InputError(fmt::format("{}: its first line announces {} words, but it holds {}.", path_,
                                   *promised_, entries_),
                       "If it was shortened on purpose, delete that line.");
    }
    return {words_, asarray(values_, {words_.size(), width_})};
  }

 private:
  [[noreturn]] void reject(std::string_view cause, std::string_view remedy = kLayout) const {
    throw InputError(fmt::format("{}:{}: {}", path_, line_, cause), remedy);
  }

  /// Learns the width from the first line, and says whether that was word2vec's header.
  bool read_header(const Fields& fields) {
    const auto count = number_from<std::int64_t>(fields.front());
    const auto width = number_from<std::int64_t>(fields.back());
    if (fields.size() == 2 && count && width) promised_ = count;
    width_ = promised_ ? *width : std::ssize(fields) - 1;
    if (width_ < 1) reject("expected a word and at least one number.");
    return promised_.has_value();
  }

  // The numbers are counted from the end, as GloVe has words with spaces in them, such as ". . .".
  void read_entry(const Fields& fields) {
    const std::int64_t parts = std::ssize(fields) - width_;
    if (parts < 1 || (parts > 1 && number_from<double>(fields[parts - 1]))) {
      reject(fmt::format("expected {} numbers after '{}', got {}.", width_, printable(fields[0]),
                         fields.size() - 1));
    }
    ++entries_;
    std::string word(fields[0].data(), fields[parts - 1].data() + fields[parts - 1].size());
    if (!(keeps_all_ || wanted_.contains(word)) || !seen_.insert(word).second) return;
    words_.push_back(std::move(word));
    for (const std::string_view field : std::span(fields).subspan(parts)) {
      values_.push_back(static_cast<float>(number_from<double>(field).value_or(NAN)));
      if (!std::isfinite(values_.back()))
        reject(fmt::format("expected a finite number, got '{}'.", printable(field)));
    }
  }

  static constexpr std::string_view kLayout =
      "Each line of a text file of word vectors is a word and its numbers: 'cat 0.25 -1.5'.";

  std::string path_;
  bool keeps_all_;
  std::unordered_set<std::string> wanted_;
  std::unordered_set<std::string> seen_;
  std::int64_t line_ = 0;
  std::int64_t width_ = 0;
  std::int64_t entries_ = 0;
  std::optional<std::int64_t> promised_;
  std::vector<std::string> words_;
  std::vector<float> values_;
};

}  // namespace

WordVectors read_word_vectors(const std::filesystem::path& path,
                              const std::optional<std::vector<std::string>>& only) {
  return VectorReader(path, only).read();
}

nn::Initializer WordVectors::initializer(const std::vector<std::string>& vocabulary,
                                         nn::Initializer otherwise) const {
  std::unordered_map<std::string_view, std::int64_t> row_of;
  for (std::int64_t i = 0; i < std::ssize(words); ++i) row_of.emplace(words[i], i);
  std::vector<std::int64_t> rows;
  for (const std::string& word : vocabulary)
    rows.push_back(row_of.contains(word) ? row_of[word] : -1);
  if (std::ranges::all_of(rows, [](std::int64_t row) { return row < 0; })) {
    throw InputError(fmt::format("None of the vocabulary's {} words has a vector.", rows.size()),
                     "Words must match exactly, in case too.");
  }
  if (!otherwise) {
    otherwise = nn::init::normal(mean(vectors).item<double>(), ingot::std(vectors).item<double>());
  }
  const Tensor picks = asarray(rows);
  return [known = take(vectors, picks), missing = expand_dims(picks < 0, 1), otherwise](
             const Shape& shape, const random::DrawOptions& draw) {
    if (shape != known.shape()) {
      fail("The vocabulary's vectors are {}, but the embedding is {}.", known.shape(), shape);
    }
    return where(missing, otherwise(shape, draw), astype(known, draw.dtype));
  };
}

}  // namespace ingot

#include "ingot/data/text/vocabulary.h"

#include <algorithm>
#include <utility>

#include "ingot/base/format.h"

namespace ingot {
namespace {

constexpr const char* kReserved[] = {"<pad>", "<unk>"};

}  // namespace

Vocabulary::Vocabulary(std::vector<std::string> tokens) : tokens_(std::move(tokens)) {
  if (std::ranges::mismatch(kReserved, tokens_).in1 != std::end(kReserved)) {
    tokens_.insert(tokens_.begin(), std::begin(kReserved), std::end(kReserved));
  }
  ids_.reserve(tokens_.size());
  for (const std::string& token : std::span(tokens_).subspan(kFirst)) {
    if (!ids_.emplace(token, kFirst + std::ssize(ids_)).second)
      fail("Vocabulary: expected distinct tokens, got '{}' twice.", printable(token));
  }
}

Vocabulary Vocabulary::learn(std::span<const std::vector<std::string>> texts,
                             const VocabularyOptions& options) {
  if (options.limit < 0) fail("Vocabulary: expected a limit of at least 0, got {}.", options.limit);
  struct Count {
    std::int64_t all = 0;
    std::int64_t texts = 0;
    const void* last_text = nullptr;
  };
  std::unordered_map<std::string_view, Count> counts;
  for (const std::vector<std::string>& text : texts) {
    for (const std::string& token : text) {
      Count& count = counts[token];
      ++count.all;
      if (std::exchange(count.last_text, &text) != &text) ++count.texts;
    }
  }
  std::vector<std::pair<std::int64_t, std::string_view>> ranked;
  for (const auto& [token, count] : counts) {
    if (count.all >= options.min_count && count.texts >= options.min_texts)
      ranked.emplace_back(-count.all, token);
  }
  std::ranges::sort(ranked);
  ranked.resize(std::min(std::ssize(ranked), options.limit));
  std::vector<std::string> tokens(std::begin(kReserved), std::end(kReserved));
  for (const auto& [rank, token] : ranked) tokens.emplace_back(token);
  return Vocabulary(std::move(tokens));
}

std::int64_t Vocabulary::id(const std::string& token) const {
  const auto found = ids_.find(token);
  return found == ids_.end() ? kUnknown : found->second;
}

std::vector<std::int64_t> Vocabulary::encode(std::span<const std::string> tokens) const {
  std::vector<std::int64_t> ids;
  ids.reserve(tokens.size());
  for (const std::string& token : tokens) ids.push_back(id(token));
  return ids;
}

std::vector<std::string> Vocabulary::decode(std::span<const std::int64_t> ids) const {
  std::vector<std::string> tokens;
  for (const std::int64_t id : ids) {
    if (id < 0 || id >= size()) fail("decode: expected ids from 0 to {}, got {}.", size() - 1, id);
    if (id != kPadding) tokens.push_back(id == kUnknown ? "\uFFFD" : tokens_[id]);
  }
  return tokens;
}

}  // namespace ingot

#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

namespace ingot {

struct VocabularyOptions {
  /// Rarer tokens are left out.
  std::int64_t min_count = 1;
  /// The most tokens to keep.
  std::int64_t limit = INT64_MAX;
};

/// Numbers tokens from 2. Below them are the ids for padding, which is also CTC's blank, and for
/// every token that it lacks.
class Vocabulary {
 public:
  static constexpr std::int64_t kPadding = 0;
  static constexpr std::int64_t kUnknown = 1;

  /// These tokens, in this order. Throws if one is repeated.
  explicit Vocabulary(std::vector<std::string> tokens = {});
  /// The tokens of some texts, from common to rare, and in byte order where counts are equal.
  static Vocabulary learn(std::span<const std::vector<std::string>> texts,
                          const VocabularyOptions& options = {});

  /// The number of ids, and so of an embedding's rows.
  std::int64_t size() const { return kFirst + std::ssize(tokens_); }
  /// What the constructor takes.
  const std::vector<std::string>& tokens() const { return tokens_; }

  std::int64_t id(const std::string& token) const;
  std::vector<std::int64_t> encode(std::span<const std::string> tokens) const;
  /// Padding gives no token, and the unknown id gives U+FFFD.
  std::vector<std::string> decode(std::span<const std::int64_t> ids) const;

 private:
  static constexpr std::int64_t kFirst = 2;

  std::vector<std::string> tokens_;
  std::unordered_map<std::string, std::int64_t> ids_;
};

}  // namespace ingot

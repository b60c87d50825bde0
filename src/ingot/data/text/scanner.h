#pragma once

#include <algorithm>
#include <string_view>

namespace ingot {

/// Takes a short text apart from its start. A copy serves to look ahead.
class Scanner {
 public:
  /// In bytes. No number or date is longer.
  static constexpr std::size_t kLongestValue = 100;

  explicit Scanner(std::string_view text) : rest_(text) {}

  std::string_view rest() const { return rest_; }
  bool done() const { return rest_.empty(); }

  /// Takes `word` if it comes next, with its ASCII letters in any case.
  bool take(std::string_view word) {
    if (!std::ranges::equal(rest_.substr(0, word.size()), word, {}, lower, lower)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  /// Each takes the longest run of its kind, which may be empty.
  std::string_view digits() { return take_range('0', '9'); }
  std::string_view letters() { return take_range('a', 'z'); }

 private:
  static char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + 'a' - 'A') : c; }

  std::string_view take_range(char first, char last) {
    const auto within = [=](char c) { return c >= first && c <= last; };
    const std::string_view run(rest_.begin(), std::ranges::find_if_not(rest_, within, lower));
    rest_.remove_prefix(run.size());
    return run;
  }

  std::string_view rest_;
};

}  // namespace ingot

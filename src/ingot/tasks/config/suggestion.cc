#include "ingot/tasks/config/suggestion.h"

#include <algorithm>
#include <vector>

#include "ingot/base/format.h"
#include "ingot/nn/error_rates.h"

namespace ingot::tasks {
namespace {

/// No valid word is longer, and a distance costs the product of two lengths.
constexpr std::size_t kLongestWord = 100;

std::vector<std::int64_t> letters_of(std::string_view word) {
  std::vector<std::int64_t> letters;
  for (const char c : word.substr(0, kLongestWord)) {
    if (c != '_' && c != '-') letters.push_back(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
  }
  return letters;
}

/// The share of the letters that differ, in any case and without separators.
double unlikeness(std::string_view a, std::string_view b) {
  const std::vector<std::int64_t> first = letters_of(a);
  const std::vector<std::int64_t> second = letters_of(b);
  return static_cast<double>(nn::edit_distance(first, second)) /
         static_cast<double>(std::max<std::size_t>({first.size(), second.size(), 1}));
}

}  // namespace

std::string did_you_mean(std::string_view word, std::span<const std::string> valid) {
  const auto distance = [&](const std::string& other) { return unlikeness(word, other); };
  const auto nearest = std::ranges::min_element(valid, {}, distance);
  const bool is_near = nearest != valid.end() && distance(*nearest) <= 0.5;
  return is_near ? fmt::format("Did you mean '{}'?", printable(*nearest)) : "";
}

std::string suggest(std::string_view word, std::span<const std::string> valid) {
  const std::string question = did_you_mean(word, valid);
  return fmt::format("{}{}Choose from: {}.", question, question.empty() ? "" : " ",
                     join(valid, ", ", printable));
}

}  // namespace ingot::tasks

#include "ingot/nn/error_rates.h"

#include <algorithm>
#include <numeric>
#include <string_view>
#include <vector>

#include "ingot/base/format.h"
#include "ingot/base/text.h"

namespace ingot::nn {
namespace {

using Pieces = std::vector<std::string_view>;

template <class Sequence>
std::int64_t levenshtein(const Sequence& a, const Sequence& b) {
  // row[j] is the distance from what has been read of `a` to the first j elements of `b`.
  std::vector<std::int64_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const auto& element : a) {
    std::int64_t diagonal = row[0]++;
    for (std::size_t j = 0; j < b.size(); ++j) {
      const std::int64_t replaced = diagonal + (element == b[j] ? 0 : 1);
      diagonal = row[j + 1];
      row[j + 1] = std::min({replaced, row[j] + 1, row[j + 1] + 1});
    }
  }
  return row.back();
}

Pieces code_points_of(std::string_view text) {
  const auto continues = [](char byte) { return (static_cast<unsigned char>(byte) >> 6) == 2; };
  Pieces points;
  for (auto begin = text.begin(); begin != text.end();) {
    const auto end = std::find_if_not(begin + 1, text.end(), continues);
    points.emplace_back(begin, end);
    begin = end;
  }
  return points;
}

double error_rate(std::string_view function, Pieces (*split)(std::string_view),
                  std::span<const std::string> references,
                  std::span<const std::string> hypotheses) {
  if (references.size() != hypotheses.size()) {
    fail("{}: expected a hypothesis for each of {} references, got {}.", function,
         references.size(), hypotheses.size());
  }
  std::int64_t edits = 0;
  std::int64_t length = 0;
  for (std::size_t i = 0; i < references.size(); ++i) {
    const Pieces reference = split(references[i]);
    edits += levenshtein(reference, split(hypotheses[i]));
    length += std::ssize(reference);
  }
  return static_cast<double>(edits) / static_cast<double>(std::max<std::int64_t>(length, 1));
}

}  // namespace

std::int64_t edit_distance(std::span<const std::int64_t> a, std::span<const std::int64_t> b) {
  return levenshtein(a, b);
}

double word_error_rate(std::span<const std::string> references,
                       std::span<const std::string> hypotheses) {
  return error_rate("word_error_rate", split_at_spaces, references, hypotheses);
}

double character_error_rate(std::span<const std::string> references,
                            std::span<const std::string> hypotheses) {
  return error_rate("character_error_rate", code_points_of, references, hypotheses);
}

}  // namespace ingot::nn

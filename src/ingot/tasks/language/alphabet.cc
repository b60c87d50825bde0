#include "ingot/tasks/language/alphabet.h"

#include <algorithm>
#include <unordered_set>

namespace ingot::tasks {

std::vector<std::string_view> code_points(std::string_view text) {
  const auto continues = [](char byte) { return (static_cast<unsigned char>(byte) >> 6) == 2; };
  std::vector<std::string_view> points;
  while (!text.empty()) {
    points.emplace_back(text.begin(), std::find_if_not(text.begin() + 1, text.end(), continues));
    text.remove_prefix(points.back().size());
  }
  return points;
}

Description Alphabet::learn(const Description& settings, const Strings& texts, const RowIds& rows) {
  std::unordered_set<std::string_view> seen = {"\n"};  // every text ends in one
  for (const std::int64_t row : rows) {
    for (const std::string_view point : code_points(texts[row])) seen.insert(point);
  }
  Strings characters(seen.begin(), seen.end());
  std::ranges::sort(characters);
  return settings.with("characters", characters);
}

Alphabet::Alphabet(const Description& settings) : vocabulary_(settings.texts("characters")) {
  if (size() == Vocabulary::kFirst) settings.reject("characters", "a list of at least one");
}

std::vector<std::int64_t> Alphabet::encode(std::string_view text) const {
  std::vector<std::int64_t> ids;
  for (const std::string_view point : code_points(text))
    ids.push_back(vocabulary_.id(std::string(point)));
  return ids;
}

}  // namespace ingot::tasks

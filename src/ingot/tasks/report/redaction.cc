#include "ingot/tasks/report/redaction.h"

#include <set>

#include "ingot/base/text.h"
#include "ingot/data/text/tokens.h"
#include "ingot/tasks/encoders/tokens.h"

namespace ingot::tasks::report {
namespace {

constexpr std::string_view kHiddenMark = "▒";

}  // namespace

Redaction::Redaction(const Strings& texts, const RowIds& rows, bool is_prose)
    : is_prose_(is_prose) {
  for (const std::int64_t row : rows) {
    const Strings tokens = is_prose ? split_words(texts[row]) : Strings{texts[row]};
    for (const std::string& token : std::set(tokens.begin(), tokens.end())) ++rows_with_[token];
  }
}

std::string Redaction::operator()(std::string_view text) const {
  return redacted(text, /*spare_unseen=*/false);
}

std::string Redaction::sparing_unseen(std::string_view text) const {
  return redacted(text, /*spare_unseen=*/true);
}

bool Redaction::hides_any_of(std::string_view text) const {
  return (*this)(text).find(kHiddenMark) != std::string::npos;
}

std::string Redaction::redacted(std::string_view text, bool spare_unseen) const {
  const auto shown = [&](std::string_view token, const std::string& key) {
    const auto found = rows_with_.find(key);
    const bool is_safe =
        found == rows_with_.end() ? spare_unseen : found->second >= kLeastRowsOfToken;
    return is_safe || token.empty() ? token : kHiddenMark;
  };
  if (!is_prose_) return std::string(shown(text, std::string(text)));
  std::string result;
  const char* written = text.data();
  for (const std::string_view piece : split_at_spaces(text)) {
    result.append(written, piece.data());
    for (const std::string& word : split_words(piece, {.fold_case = false}))
      result += shown(word, fold_case(word));
    written = piece.data() + piece.size();
  }
  return result;
}

}  // namespace ingot::tasks::report

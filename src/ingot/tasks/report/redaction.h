#pragma once

// Reports get shared, so a quoted example shows only the tokens that several training rows have.

#include <unordered_map>

#include "ingot/tasks/parts/records.h"

namespace ingot::tasks::report {

class Redaction {
 public:
  /// `rows` are the training rows among the `texts`. Prose is judged word by word, and any other
  /// text as a whole.
  Redaction(const Strings& texts, const RowIds& rows, bool is_prose);

  /// With a mark in place of each token that too few training rows have.
  std::string operator()(std::string_view text) const;
  /// For a model's answer, whose misspellings are in no row and tell of none.
  std::string sparing_unseen(std::string_view text) const;
  bool hides_any_of(std::string_view text) const;

 private:
  std::string redacted(std::string_view text, bool spare_unseen) const;

  bool is_prose_;
  std::unordered_map<std::string, std::int64_t> rows_with_;
};

}  // namespace ingot::tasks::report

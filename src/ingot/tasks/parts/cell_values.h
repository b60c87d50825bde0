#pragma once

// The numbers and dates in a table's column, for the format, the encoders and the tasks alike.

#include "ingot/data/table/column_types.h"
#include "ingot/tasks/parts/parts.h"

namespace ingot::tasks {

/// `settings` with what is known of the spelling, and back.
Config with_spelling(const Config& settings, const Spelling& spelling);
Spelling spelling_in(const Config& settings);

/// What the options say of every column. A word that they cannot have is an `InputError`.
Spelling spelling_in(const TableOptions& options);

/// As much of it as matters to categories and classes.
Spelling spelling_of_names(const Spelling& spelling);

/// A program's one number as a file would have it: with all the digits of an integer, and no more
/// than tell a float from the others of its dtype.
std::string number_text(const Tensor& number);

/// The field's cells as numbers or dates, with NaN for each that gives none. As numbers, true and
/// false are 1 and 0.
std::vector<double> cell_values(const Field& field, ColumnType type);

/// The same, after a check of the cells that are not missing and yet give none. One that another
/// decimal mark or order would read is an `InputError`. So are the others if they are several and
/// the majority, or if `strict`; or else they get a warning.
std::vector<double> checked_values(const Field& field, ColumnType type, const Records& records,
                                   bool strict = false);

/// An encoder of a table's column. A program's texts are read as the training file's cells were,
/// and its numbers as they are.
class CellEncoder : public Encoder {
 public:
  explicit CellEncoder(const Config& settings) : spelling_(spelling_in(settings)) {}

  std::vector<Column> encode_given(Field field, std::span<const Given> values,
                                   const Records& records) const override;
  /// The one column, as it is.
  Padded features(const nn::Scope& scope, std::span<const Padded> columns,
                  std::int64_t width) const override;

 protected:
  const Spelling& spelling() const { return spelling_; }

 private:
  Spelling spelling_;
};

}  // namespace ingot::tasks

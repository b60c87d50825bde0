#pragma once

// The numbers and dates in a table's column, for the format, the encoders and the goals alike.

#include "ingot/data/column_types.h"
#include "ingot/tasks/parts.h"

namespace ingot::tasks {

/// `settings` with what is known of the spelling, and back.
Description with_spelling(const Description& settings, const Spelling& spelling);
Spelling spelling_in(const Description& settings);

/// What the options say of every column. A word that they cannot have is an `InputError`.
Spelling spelling_in(const TableOptions& options);

/// The field's cells as numbers or dates, with NaN for each that gives none.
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
  explicit CellEncoder(const Description& settings) : spelling_(spelling_in(settings)) {}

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

/// The mean and the standard deviation of some values, by which they are brought near 0 and 1.
struct Scale {
  /// The deviation is 1 if they are all alike.
  static Scale of(std::span<const double> values);
  static Scale from(const Description& settings);
  Description add_to(const Description& settings) const;

  double standardize(double value) const { return (value - mean) / stddev; }
  /// The same within a few deviations. Beyond them it grows as a logarithm does, so that a slip of
  /// the keyboard does not swamp all other columns.
  float feature(double value) const;
  /// `feature` in a graph, of values that are standardized already.
  static Tensor features(const Tensor& z);

  double mean = 0;
  double stddev = 1;
};

/// The values in the given rows, without NaN.
std::vector<double> present_values(std::span<const double> values, const RowIds& rows);

}  // namespace ingot::tasks

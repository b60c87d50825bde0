#pragma once

// Which examples are trained on, and which are held out for validation.

#include "ingot/tasks/parts/records.h"

namespace ingot::tasks {

struct SplitRule {
  enum class Kind : std::uint8_t { random, time, group };

  /// From "random", "time:COLUMN" or "group:COLUMN". No text is "random".
  static SplitRule parse(std::string_view text);

  Kind kind = Kind::random;
  std::string column;
};

struct SplitOptions {
  /// As `ReadOptions::split` had it when the records were read.
  std::string rule;
  /// The share to hold out. By default it is a tenth, up to 5,000 examples.
  std::optional<double> share;
  /// Whether the targets are classes, which a random split then keeps in proportion.
  bool stratify = false;
  std::uint64_t seed = 0;
  /// Find copies as format version 3 did, by their bytes, so that such a run can resume.
  bool old_copy_rule = false;
};

struct Split {
  /// Both in the order of the file.
  RowIds train;
  RowIds validation;
  /// "at random, by class", "the latest by 'date'".
  std::string summary;
};

/// Examples with equal inputs, of one group or of one time stay on one side, so the share is met
/// only as closely as that allows. Something is always left to train on: in a stratified split, of
/// every class. Of consecutive records the last are held out, however many that makes.
Split split_rows(const Records& records, const SplitOptions& options);

}  // namespace ingot::tasks

#pragma once

// CNTK's text format: on each line an optional sequence id, then samples such as `|x 0.5 2` (dense)
// and `|y 3:1` (sparse), and comments that start with `|#`.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ingot/data/column.h"
#include "ingot/data/text/text_file.h"

namespace ingot {

struct CtfStream {
  std::string name;
  /// A dense sample's size, or one more than the highest sparse index.
  std::int64_t width;
  /// A ragged float32 column with a step for each sample. A sparse stream's steps are as wide as
  /// its fullest sample, and the others are filled up with the value 0 at index 0.
  Column values;
  /// For a sparse stream, the index of each value.
  std::optional<Column> indices;
};

struct Ctf {
  /// In the order in which they first appear.
  std::vector<CtfStream> streams;
  /// For each sequence, its id and its first line. In a file without ids, each line is a sequence,
  /// and they are numbered from 0.
  std::vector<std::int64_t> ids;
  std::vector<std::int64_t> lines;
};

/// Sizes, and which streams are sparse, are inferred. A fault is an `InputError` with its line.
Ctf read_ctf(const TextFile& file);

/// Whether the first line starts with a sample or a comment, after an id or without one.
bool looks_like_ctf(const TextFile& file);

}  // namespace ingot

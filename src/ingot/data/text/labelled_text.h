#pragma once

// Files with one text and its label on each line.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ingot/data/text/text_file.h"

namespace ingot {

enum class TextFormat : std::uint8_t {
  trec,      ///< `COARSE:fine text`; the label is `COARSE`
  fasttext,  ///< the word `__label__LABEL`, anywhere among the others
  labelled,  ///< the label, a tab and the text
};

struct LabelledTexts {
  std::vector<std::string> texts;
  std::vector<std::string> labels;
  /// Where each stands in the file, from 1.
  std::vector<std::int64_t> lines;
};

struct LabelOptions {
  /// If true, blank lines are skipped and any other without a label is an `InputError`. If false,
  /// every line is an example, and its label may be empty.
  bool required = true;
};

LabelledTexts read_labelled_texts(const TextFile& file, TextFormat format,
                                  LabelOptions options = {});

/// The format that the file's first line is in, if any.
std::optional<TextFormat> text_format_of(const TextFile& file);

}  // namespace ingot

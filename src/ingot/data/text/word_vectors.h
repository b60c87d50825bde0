#pragma once

// Pretrained word vectors, in the text formats of GloVe and word2vec.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "ingot/nn/initializers.h"

namespace ingot {

struct WordVectors {
  /// In the order of the file.
  std::vector<std::string> words;
  /// float32 [words, width].
  Tensor vectors;

  std::int64_t width() const { return vectors.dim(1).value(); }

  /// For an embedding whose row i is that of `vocabulary[i]`. Words without a vector start as
  /// `otherwise` has them, by default normal with the mean and the spread of `vectors`.
  nn::Initializer initializer(const std::vector<std::string>& vocabulary,
                              nn::Initializer otherwise = {}) const;
};

/// Reads lines of a word and its numbers, after word2vec's line "COUNT WIDTH" if there is one.
/// Words are compared as bytes, and of a repeated word the first counts. Given `only`, it keeps
/// just those words, so that a file of gigabytes takes little memory. A damaged file is an
/// `InputError`.
WordVectors read_word_vectors(const std::filesystem::path& path,
                              const std::optional<std::vector<std::string>>& only = {});

}  // namespace ingot

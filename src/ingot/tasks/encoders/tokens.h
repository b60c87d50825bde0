#pragma once

// What the encoders with a vocabulary share.

#include "ingot/data/vocabulary.h"
#include "ingot/tasks/parts.h"

namespace ingot::tasks {

inline constexpr std::int64_t kMostTokens = 100'000;

/// An embedding of the ids. In training, some are taken for unknown, which teaches the model what
/// to do with the tokens that it will not know.
Tensor embed_tokens(const nn::Scope& scope, const Tensor& ids, const Vocabulary& vocabulary,
                    std::int64_t width);

}  // namespace ingot::tasks

#include "ingot/tasks/encoders/tokens.h"

#include "ingot/graph/elementwise.h"
#include "ingot/nn/embedding.h"

namespace ingot::tasks {

Strings learn_tokens(std::span<const Strings> rows, VocabularyOptions options) {
  options.min_texts = kLeastRowsOfToken;
  return Vocabulary::learn(rows, options).tokens();
}

Tensor embed_tokens(const nn::Scope& scope, const Tensor& ids, const Vocabulary& vocabulary,
                    std::int64_t width) {
  // Ids are ranks, and the rarer a token, the more it is like those never seen. In a small
  // vocabulary none is rare.
  const double chance_by_rank =
      0.5 / static_cast<double>(std::max<std::int64_t>(vocabulary.size(), 4096));
  const Tensor forgotten =
      random::bernoulli(ids.shape(), astype(ids, float32) * chance_by_rank, scope.generator());
  return nn::embedding(scope, scope.training() ? where(forgotten, Vocabulary::kUnknown, ids) : ids,
                       {.rows = vocabulary.size(),
                        .width = width,
                        .padding = Vocabulary::kPadding,
                        .init = nn::init::normal(0, 0.03)});
}

}  // namespace ingot::tasks

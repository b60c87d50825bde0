#include "ingot/compiler/passes.h"
#include "ingot/graph/remake.h"
#include "ingot/graph/walk.h"
#include "ingot/rewrite/matcher.h"

namespace ingot {

Tensors rewrite(const Tensors& results, const RewriteSet& rules, std::uint64_t oldest) {
  const Matcher match;
  const auto settle = [&](const NodePtr& node) {
    const std::uint64_t first_new = next_id();
    const Tensor replacement =
        node->results.size() == 1 ? rules.apply(Tensor(node), match) : Tensor();
    // The few nodes that a rule makes may offer more to do.
    return replacement.defined() ? rewrite({replacement}, rules, first_new) : results_of(node);
  };
  return transform(results, settle, oldest);
}

Tensors rewrite_within(const Tensors& results, const RewriteSet& rules) {
  const Matcher match;
  const auto replace = [&](const Draft& draft) {
    const Tensors made = draft.finish();
    const Tensor replacement = made.size() == 1 ? rules.apply(made[0], match) : Tensor();
    return replacement.defined() ? Tensors{replacement} : made;
  };
  return remake({{}, results}, replace).results;
}

}  // namespace ingot

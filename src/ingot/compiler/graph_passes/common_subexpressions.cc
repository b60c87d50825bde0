#include <unordered_map>

#include "ingot/compiler/passes.h"
#include "ingot/graph/key.h"
#include "ingot/graph/primitive.h"
#include "ingot/graph/walk.h"

namespace ingot {

Tensors merge_common_subexpressions(const Tensors& results) {
  std::unordered_map<std::string, NodePtr> known;
  return transform(results, [&](const NodePtr& node) {
    if (kind_of(*node) == Kind::leaf) return results_of(node);
    std::string key(1, static_cast<char>(node->op));
    append_key(key, node->attributes);
    for (const Tensor& x : node->operands) append_key(key, static_cast<std::int64_t>(x.id()));
    return results_of(known.try_emplace(std::move(key), node).first->second);
  });
}

}  // namespace ingot

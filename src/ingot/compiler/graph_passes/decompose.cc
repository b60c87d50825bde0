#include "ingot/compiler/passes.h"
#include "ingot/graph/primitive.h"
#include "ingot/graph/walk.h"

namespace ingot {

Tensors decompose(const Tensors& results, const Backend& backend) {
  bool changed = false;
  const Tensors simpler = transform(results, [&](const NodePtr& node) {
    const auto decomposition = primitive(node->op).decomposition;
    if (decomposition == nullptr || !backend.decomposes(*node)) return results_of(node);
    changed = true;
    return decomposition(*node);
  });
  // One decomposition may use a primitive that needs its own.
  return changed ? decompose(simpler, backend) : simpler;
}

}  // namespace ingot

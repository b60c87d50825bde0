#include "ingot/compiler/passes.h"
#include "ingot/graph/walk.h"

namespace ingot {

Tensors compose(const Tensors& results, const Backend& backend) {
  return transform(results, [&](const NodePtr& node) {
    const Tensors composed = backend.composed(*node);
    return composed.empty() ? results_of(node) : composed;
  });
}

}  // namespace ingot

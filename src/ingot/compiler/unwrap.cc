#include "ingot/compiler/passes.h"
#include "ingot/graph/body.h"
#include "ingot/graph/marks.h"
#include "ingot/graph/walk.h"

namespace ingot {

Tensors unwrap(const Tensors& results) {
  return transform(results, [](const NodePtr& node) {
    if (mark_of(*node) != Mark::none) return node->operands;
    if (node->op == Op::sloped) return Tensors{node->operands[1]};
    return node->op == Op::custom_gradient ? part(node->operands, 0, std::ssize(node->results))
                                           : results_of(node);
  });
}

}  // namespace ingot

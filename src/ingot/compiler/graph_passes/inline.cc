#include "ingot/compiler/passes.h"
#include "ingot/graph/body.h"
#include "ingot/graph/marks.h"
#include "ingot/graph/primitive.h"
#include "ingot/graph/walk.h"

namespace ingot {

Tensors inline_nodes(const Tensors& results) {
  return transform(results, [](const NodePtr& node) {
    if (mark_of(*node) != Mark::none) return node->operands;
    if (checks_reading(*node)) return Tensors{node->operands[0]};
    const Primitive& entry = primitive(node->op);
    if (entry.kind == Kind::elementwise && entry.decomposition != nullptr)
      return entry.decomposition(*node);
    return node->op == Op::custom_gradient ? part(node->operands, 0, std::ssize(node->results))
                                           : results_of(node);
  });
}

}  // namespace ingot

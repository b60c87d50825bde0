#include "ingot/ops/reading.h"

#include "ingot/base/format.h"
#include "ingot/graph/walk.h"

namespace ingot {

Tensor read_now(std::string_view function, const Tensor& x) {
  for (const NodePtr& node : topological_order({x})) {
    if (node->op != Op::input && node->op != Op::parameter) continue;
    const std::string source = node->op == Op::input
                                   ? fmt::format("the input '{}'", node->attributes.text)
                                   : "a parameter of a loop or branch";
    throw Error(fmt::format("{}: the size of the result depends on values that come from {}.",
                            function, source),
                "Keep the shape fixed, for example with where(), or compute this outside.");
  }
  return eval(x);
}

Dim read_size(std::string_view function, const Tensor& x) {
  if (is_floating(x.dtype())) fail("{}: expected an integer, got {}.", function, x.dtype());
  if (x.node().op == Op::size) return x.node().attributes.dims[0];
  return read_now(function, x).scalar().integer();
}

}  // namespace ingot

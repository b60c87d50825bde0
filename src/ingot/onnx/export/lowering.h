#pragma once

// Rewriting a graph, still in Ingot's own ops, until ONNX has a rule for all that it can have.

#include "ingot/graph/node.h"

namespace ingot::onnx::exporting {

/// Simplified and stabilized as for `compile`, without assertions, and lowered. Bodies are not
/// entered.
Tensors lowered(const Tensors& results);

/// An elementwise node's result in terms of others, or an empty tensor if it needs no such form.
Tensor formula_for(const Node& node);

}  // namespace ingot::onnx::exporting

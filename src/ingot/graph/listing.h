#pragma once

// Graphs for people to read, as they were built. `Function::plan` shows what the compiler made.

#include <string>

#include "ingot/graph/tensor.h"

namespace ingot {

/// One line for each node that `tensors` depend on, with its type and the user's line. The bodies
/// of loops and branches are indented under their nodes.
std::string graph_text(const Tensors& tensors);

/// The same in Graphviz's DOT language. Bodies are clusters, and gradients are shaded.
std::string graphviz(const Tensors& tensors);

}  // namespace ingot

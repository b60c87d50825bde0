#pragma once

#include <functional>

#include "ingot/graph/node.h"

namespace ingot {

/// A node that `remake` is about to rebuild. Its operands and bodies are already the new ones.
struct Draft {
  const NodePtr& original;
  bool in_body;
  Tensors operands;
  Attributes attributes;

  /// The results of a node with these operands and attributes: the original, if nothing changed.
  Tensors finish() const;
};

/// Rebuilds a graph and the bodies within it. Unlike `transform`, it lets `replace` act before a
/// node's types are inferred, so that types may change throughout.
Graph remake(const Graph& graph, const std::function<Tensors(Draft&)>& replace,
             bool in_body = false);

}  // namespace ingot

#pragma once

// Telling the nodes of a backward pass from those that the user wrote.

#include <optional>
#include <string>

#include "ingot/graph/node.h"

namespace ingot {

/// The site for the nodes of `node`'s gradient: its own, under one more frame that names its op.
Site backward_site(const Node& node);

/// A gradient rule that the user wrote for `op`, with its nodes marked in the same way.
Graph as_backward(const Graph& rule, Op op);

/// For a site from `backward_site`, "gradient of log" or the like.
std::optional<std::string> backward_role(const Site& site);

/// "model.cc:14", "model.cc:14 (gradient of log)", or an empty string for an unknown site.
std::string origin(const Site& site);

}  // namespace ingot

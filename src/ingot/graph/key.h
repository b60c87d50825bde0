#pragma once

// Structural keys: byte strings for looking up equal nodes and graphs in a hash map.

#include <string>

#include "ingot/graph/node.h"

namespace ingot {

/// Appends bytes that are equal for two attribute sets exactly when they mean the same. Bodies
/// count by structure; data and variables do not count.
void append_key(std::string& key, const Attributes& attributes);

/// Appends bytes that are equal for two graphs exactly when they have the same structure.
void append_key(std::string& key, const Graph& graph);

void append_key(std::string& key, std::int64_t number);

}  // namespace ingot

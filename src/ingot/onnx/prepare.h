#pragma once

// What is done to a file once, before any graph is built from it.

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "ingot/onnx/format.h"

namespace ingot::onnx {

/// What an initializer becomes.
enum class Role : std::uint8_t { constant, parameter, state };

/// A file with no functions and no unknown operators, whose nodes are in order and whose values
/// each have one source.
struct Prepared {
  Prepared(format::File read, std::string_view origin);

  format::File file;
  /// Names the file in errors.
  std::string origin;
  /// For each initializer of the main graph.
  std::vector<Role> roles;
};

/// Replaces each call of one of the file's functions by its body.
void inline_functions(format::File& file);

/// The role of each initializer, from the places where it is used.
std::vector<Role> find_roles(const format::Graph& graph);

/// Visits the graphs in a node's attributes.
void for_each_body(const format::Node& node,
                   const std::function<void(const format::Graph&)>& visit);

/// The names that a node reads: its inputs, and what its bodies use from around them.
std::vector<std::string_view> names_read(const format::Node& node);

/// "Conv 'stem'", for messages.
std::string describe(const format::Node& node);

}  // namespace ingot::onnx

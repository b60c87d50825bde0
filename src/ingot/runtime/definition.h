#pragma once

#include "ingot/runtime/function.h"

namespace ingot {

/// What `compile` was given, beside the inputs.
struct Definition {
  /// Both are empty unless this process is one of several ranks, where `fit` compiles its step
  /// anew. Others have no reason to keep the graph alive.
  Tensors outputs;
  CompileOptions options;
  /// The state that the function changes without being told to, such as running statistics.
  std::vector<Variable> implied;
};

/// Null for an empty function.
inline const Definition* definition_of(const Function& function) {
  return function.definition_.get();
}

}  // namespace ingot

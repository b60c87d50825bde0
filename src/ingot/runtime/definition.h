#pragma once

#include "ingot/runtime/function.h"

namespace ingot {

/// What `compile` was given, beside the inputs.
struct Definition {
  Tensors outputs;
  CompileOptions options;
};

/// Null unless this process is one of several ranks, where `fit` compiles its step anew. Others
/// have no reason to keep the graph alive.
inline const Definition* definition_of(const Function& function) {
  return function.definition_.get();
}

}  // namespace ingot

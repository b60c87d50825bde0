#pragma once

#include "ingot/base/format.h"
#include "ingot/nn/weights.h"

namespace ingot::nn {

/// For a layer with `bias = false`: throws if its bias `name` has an initializer, or was loaded.
inline void omit_bias(std::string_view function, const Scope& scope, std::string_view name,
                      const Initializer& given) {
  if (given) fail("{}: there is a bias_init, but no bias.", function);
  scope.omit(name);
}

}  // namespace ingot::nn

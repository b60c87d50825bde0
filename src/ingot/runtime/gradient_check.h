#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ingot/graph/tensor.h"

namespace ingot {

struct GradientCheckOptions {
  /// The inputs that the cost depends on, and a value for each.
  Tensors inputs;
  Tensors arguments;
  /// The finite difference moves an element this far each way, times its magnitude if above 1.
  double step = 1e-6;
  /// Two derivatives agree within `atol + rtol * |numeric|`, plus what rounding the cost can
  /// explain.
  double rtol = 1e-5;
  double atol = 1e-7;
  /// Of a larger tensor, this many elements are tried, the same ones in every run.
  std::int64_t most_elements = 200;
};

/// What `check_gradients` found for one tensor.
struct GradientCheck {
  /// The name of a variable or an input; otherwise "tensor 2" or the like.
  std::string name;
  std::int64_t tried = 0;
  std::int64_t wrong = 0;
  /// The element that is furthest from agreeing, as a row-major position, and its derivatives.
  std::int64_t worst = 0;
  double analytic = 0;
  double numeric = 0;

  bool passed() const { return wrong == 0; }
};

struct GradientReport {
  std::vector<GradientCheck> parameters;

  bool passed() const;
};

/// A table with a line for each parameter.
std::string to_string(const GradientReport& report);

/// Compares `grad(cost, wrt)` with central differences. The whole graph is computed in float64,
/// whatever floats it was built with, and with the same random draws each time. No variable
/// changes.
GradientReport check_gradients(const Operand& cost, const Tensors& wrt,
                               const GradientCheckOptions& options = {});

}  // namespace ingot

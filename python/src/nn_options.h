#pragma once

// The options that layers and losses in several files take.

#include "bind.h"
#include "ingot/base/format.h"
#include "ingot/graph/elementwise.h"
#include "ingot/nn/initializers.h"
#include "ingot/nn/losses.h"

namespace ingot::python {

/// In Python an initializer is any function of a shape, a dtype and a generator.
using PyInitializer = nb::typed<nb::callable, nb::object(Shape, DType, random::Generator)>;

inline nn::Initializer from_python(const std::optional<PyInitializer>& function) {
  if (!function) return {};
  return [function](const Shape& shape, const random::DrawOptions& draw) {
    return astype(to_operand((*function)(shape, draw.dtype, draw.generator)), draw.dtype);
  };
}

inline nn::Reduction reduction_named(std::string_view function, std::string_view name) {
  if (name == "mean") return nn::Reduction::mean;
  if (name == "sum") return nn::Reduction::sum;
  if (name == "none") return nn::Reduction::none;
  fail("{}: expected the reduction 'mean', 'sum' or 'none', got '{}'.", function, name);
}

}  // namespace ingot::python

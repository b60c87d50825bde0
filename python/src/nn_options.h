#pragma once

// The options that layers and losses in several files take.

#include "bind.h"
#include "ingot/graph/elementwise.h"
#include "ingot/nn/initializers.h"
#include "ingot/nn/losses.h"

namespace ingot::python {

using MaybeTensor = std::optional<Tensor>;

/// None is the empty tensor, which options have for "not given".
inline Tensor or_empty(const MaybeTensor& x) { return x.value_or(Tensor()); }

/// One integer or several, which C++ takes as an `nn::PerAxis`.
using PerAxisLike = Axes;

/// In Python an initializer is any function of a shape, a dtype and a generator.
using PyInitializer = nb::typed<nb::callable, nb::object(Shape, DType, random::Generator)>;

inline nn::Initializer from_python(const std::optional<PyInitializer>& function) {
  if (!function) return {};
  return [function](const Shape& shape, const random::DrawOptions& draw) {
    return astype(to_operand((*function)(shape, draw.dtype, draw.generator)), draw.dtype);
  };
}

inline nn::Reduction reduction_named(std::string_view function, std::string_view name) {
  return choice<nn::Reduction>(function, name, {"mean", "sum", "none"});
}

}  // namespace ingot::python

#pragma once

// What each primitive means, in plain float64 loops that share no code with the compiler or with
// any back end.

#include <ingot/core.h>

#include <vector>

namespace ingot::testing {

using Index = std::vector<std::int64_t>;

struct Array {
  Array() = default;
  explicit Array(Index shape, double value = 0);
  explicit Array(const Tensor& tensor);

  double& operator[](const Index& index);
  double operator[](const Index& index) const { return const_cast<Array&>(*this)[index]; }

  Index shape;
  std::vector<double> values;
};

using Arrays = std::vector<Array>;

/// Every index of a shape, in row-major order.
std::vector<Index> indices_of(const Index& shape);

/// The values of `outputs`, given those of `inputs`.
Arrays reference(const Tensors& inputs, const Tensors& outputs, const Arrays& arguments,
                 Sizes sizes = {});

/// The value of one element of an elementwise node.
double reference_element(const Node& node, const std::vector<double>& operands);

}  // namespace ingot::testing

#pragma once

#include <functional>

#include "ingot/ops/random.h"

namespace ingot::nn {

/// Makes a parameter's initial value, with the dtype and the generator of `draw`.
using Initializer = std::function<Tensor(const Shape& shape, const random::DrawOptions& draw)>;

namespace init {

Initializer constant(double value);
/// The given values, converted to the parameter's dtype. They must have the parameter's shape.
Initializer provided(const Operand& values);
Initializer uniform(double low, double high);
Initializer normal(double mean, double stddev);

// These take a weight laid out as [out, in, ...].

/// Variance 1 / fan_in.
Initializer lecun_normal();
Initializer lecun_uniform();
/// Variance 2 / (fan_in + fan_out).
Initializer glorot_normal();
Initializer glorot_uniform();
/// Variance 2 / fan_in, for layers before a ReLU.
Initializer he_normal();
Initializer he_uniform();

/// `gain` on the diagonal of a matrix, and zeros elsewhere.
Initializer identity(double gain = 1);
/// Viewed as a matrix of `out` rows, the weight has orthogonal rows of norm `gain`, or such columns
/// if there are fewer columns than rows. All such matrices are equally likely.
Initializer orthogonal(double gain = 1);

}  // namespace init
}  // namespace ingot::nn

#pragma once

#include <functional>

#include "ingot/ops/random.h"

namespace ingot::nn {

/// Makes a parameter's first value, with the dtype and the generator of `draw`.
using Initializer = std::function<Tensor(const Shape& shape, const random::DrawOptions& draw)>;

namespace init {

Initializer constant(double value);
Initializer uniform(double low, double high);
Initializer normal(double mean, double stddev);

// These scale by the fans of a weight laid out as [out, in, ...].

/// Variance 1 / fan_in.
Initializer lecun_normal();
/// Variance 2 / (fan_in + fan_out).
Initializer glorot_uniform();
/// Variance 2 / fan_in, for layers before a ReLU.
Initializer he_normal();

}  // namespace init
}  // namespace ingot::nn

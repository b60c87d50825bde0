#include "ingot/nn/initializers.h"

#include <cmath>

#include "ingot/base/format.h"
#include "ingot/graph/leaves.h"

namespace ingot::nn::init {
namespace {

/// The elements of a weight for each index along `axis`: its fan-in for axis 0, its fan-out for 1.
double fan_across(Shape shape, int axis) {
  if (shape.size() < 2) fail("This initializer needs a weight of two or more axes, got {}.", shape);
  shape[axis] = 1;
  return static_cast<double>(product(shape).value());
}

Initializer fan_in_normal(double gain) {
  return [gain](const Shape& shape, const random::DrawOptions& draw) {
    return random::normal(shape, 0, std::sqrt(gain / fan_across(shape, 0)), draw);
  };
}

}  // namespace

Initializer constant(double value) {
  return [=](const Shape& shape, const random::DrawOptions& draw) {
    return full(shape, value, draw.dtype);
  };
}

Initializer uniform(double low, double high) {
  return [=](const Shape& shape, const random::DrawOptions& draw) {
    return random::uniform(shape, low, high, draw);
  };
}

Initializer normal(double mean, double stddev) {
  return [=](const Shape& shape, const random::DrawOptions& draw) {
    return random::normal(shape, mean, stddev, draw);
  };
}

Initializer lecun_normal() { return fan_in_normal(1); }

Initializer he_normal() { return fan_in_normal(2); }

Initializer glorot_uniform() {
  return [](const Shape& shape, const random::DrawOptions& draw) {
    const double bound = std::sqrt(6 / (fan_across(shape, 0) + fan_across(shape, 1)));
    return random::uniform(shape, -bound, bound, draw);
  };
}

}  // namespace ingot::nn::init

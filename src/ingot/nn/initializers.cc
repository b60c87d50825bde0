#include "ingot/nn/initializers.h"

#include <algorithm>
#include <cmath>

#include "ingot/base/format.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/movement.h"
#include "ingot/graph/promotion.h"
#include "ingot/ops/creation.h"
#include "ingot/ops/linalg.h"

namespace ingot::nn::init {
namespace {

/// The elements of a weight for each index along `axis`: its fan-in for axis 0, its fan-out for 1.
double fan_across(Shape shape, int axis) {
  if (shape.size() < 2) fail("This initializer needs a weight of two or more axes, got {}.", shape);
  shape[axis] = 1;
  return static_cast<double>(product(shape).value());
}

/// A variance, from a weight's shape.
using Variance = double (*)(const Shape&);

double lecun(const Shape& shape) { return 1 / fan_across(shape, 0); }
double glorot(const Shape& shape) { return 2 / (fan_across(shape, 0) + fan_across(shape, 1)); }
double he(const Shape& shape) { return 2 / fan_across(shape, 0); }

Initializer normal_with(Variance variance) {
  return [=](const Shape& shape, const random::DrawOptions& draw) {
    return random::normal(shape, 0, std::sqrt(variance(shape)), draw);
  };
}

Initializer uniform_with(Variance variance) {
  return [=](const Shape& shape, const random::DrawOptions& draw) {
    const double bound = std::sqrt(3 * variance(shape));
    return random::uniform(shape, -bound, bound, draw);
  };
}

}  // namespace

Initializer constant(double value) {
  return [=](const Shape& shape, const random::DrawOptions& draw) {
    return full(shape, promoting::fill_value("constant", value, draw.dtype), draw.dtype);
  };
}

Initializer provided(const Operand& values) {
  return [values = eval(values)](const Shape& shape, const random::DrawOptions& draw) {
    if (values.shape() != shape)
      fail("provided: expected values of {}, got {}.", shape, values.shape());
    return astype(values, draw.dtype);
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

Initializer lecun_normal() { return normal_with(lecun); }
Initializer lecun_uniform() { return uniform_with(lecun); }
Initializer glorot_normal() { return normal_with(glorot); }
Initializer glorot_uniform() { return uniform_with(glorot); }
Initializer he_normal() { return normal_with(he); }
Initializer he_uniform() { return uniform_with(he); }

Initializer identity(double gain) {
  return [=](const Shape& shape, const random::DrawOptions& draw) {
    if (shape.size() != 2) fail("identity: expected a matrix, got {}.", shape);
    return gain * eye(shape[0], {.columns = shape[1], .dtype = draw.dtype});
  };
}

Initializer orthogonal(double gain) {
  return [=](const Shape& shape, const random::DrawOptions& draw) {
    const std::int64_t columns = std::llround(fan_across(shape, 0));
    const std::int64_t rows = shape[0].value();
    const Shape tall = {std::max(rows, columns), std::min(rows, columns)};
    const auto [q, r] = linalg::qr(random::normal(tall, 0, 1, {float64, draw.generator}));
    // QR chooses the signs of its columns, which would bias them.
    const Tensor fair = gain * where(linalg::diagonal(r) < 0, -q, q);
    return astype(reshape(rows < columns ? matrix_transpose(fair) : fair, shape), draw.dtype);
  };
}

}  // namespace ingot::nn::init

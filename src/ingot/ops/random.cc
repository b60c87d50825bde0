#include "ingot/ops/random.h"

#include <map>
#include <mutex>
#include <numbers>

#include "ingot/base/format.h"
#include "ingot/base/immortal.h"
#include "ingot/base/philox.h"
#include "ingot/graph/body.h"
#include "ingot/graph/checks.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/prim.h"
#include "ingot/ops/cumulative.h"
#include "ingot/ops/indexing.h"
#include "ingot/ops/manipulation.h"
#include "ingot/ops/math.h"
#include "ingot/ops/reading.h"
#include "ingot/ops/reduction.h"
#include "ingot/ops/searching.h"
#include "ingot/ops/sorting.h"

namespace ingot::random {
namespace {

std::mutex default_mutex;

Generator& default_generator() {
  static auto& generator = immortal<Generator>();
  return generator;
}

Generator chosen(const std::optional<Generator>& generator) {
  if (generator) return *generator;
  const std::scoped_lock lock(default_mutex);
  return default_generator();
}

Tensor unit_draw(std::string_view function, const Shape& shape, const DrawOptions& options) {
  if (!is_floating(options.dtype))
    fail("{}: expected a float dtype, got {}.", function, options.dtype);
  return chosen(options.generator).draw(shape, working_type(options.dtype));
}

/// A distribution's parameter, in the type of the draw.
Tensor like(const Tensor& draw, const Operand& parameter) {
  return broadcast_to(astype(parameter, draw.dtype()), draw.shape());
}

/// Checks what can be known of a range now: the ends that are plain numbers.
void check_range(const Operand& low, const Operand& high, DType dtype) {
  if (!is_integer(dtype) || !is_integer(low.dtype()) || !is_integer(high.dtype())) {
    fail("integers: expected integers, got {} to {} as {}.", low.dtype(), high.dtype(), dtype);
  }
  if (low.node().op != Op::constant || high.node().op != Op::constant) return;
  const std::int64_t first = low.node().attributes.value.integer();
  const std::int64_t end = high.node().attributes.value.integer();
  if (end <= first || (first < 0 && end > INT64_MAX + first)) {
    fail("integers: expected from 1 to 2^63 - 1 values, got the range [{}, {}).", first, end);
  }
  const auto fits = [&](std::int64_t value) {
    return Scalar(value).astype(dtype).integer() == value;
  };
  if (!fits(first) || !fits(end - 1)) {
    fail("integers: the range [{}, {}) does not fit in {}.", first, end, dtype);
  }
}

}  // namespace

struct Generator::Shared {
  Variable state;
  std::mutex mutex;
  std::map<std::uint64_t, std::uint64_t> draws;  // by branch
};

Generator::Generator(std::uint64_t seed) : shared_(std::make_shared<Shared>()) {
  shared_->state =
      variable(asarray<std::int64_t>({static_cast<std::int64_t>(seed), 0, 0}), "random");
  shared_->state.node().attributes.state->advances = true;
}

Generator Generator::operator/(std::string_view name) const {
  Generator branch = *this;
  branch.branch_ = derive_key(derive_key(branch_, name.size()), name);
  return branch;
}

const Variable& Generator::state() const { return shared_->state; }

Tensor Generator::draw(Shape shape, DType dtype) const {
  const std::scoped_lock lock(shared_->mutex);
  const std::uint64_t stream = derive_key(~branch_, shared_->draws[branch_]++);
  return prim::random(state(), IterationScope::current(), stream, std::move(shape), dtype);
}

void seed(std::uint64_t seed) {
  const std::scoped_lock lock(default_mutex);
  default_generator() = Generator(seed);
}

Tensor uniform(const Shape& shape, const Operand& low, const Operand& high,
               const DrawOptions& options, const Site& site) {
  const SiteScope scope(site);
  const Tensor u = unit_draw("uniform", shape, options);
  const Tensor y = astype(like(u, low) + (like(u, high) - like(u, low)) * u, options.dtype);
  return where(y == like(y, high), like(y, low), y);  // rounding can reach the open end
}

Tensor normal(const Shape& shape, const Operand& mean, const Operand& stddev,
              const DrawOptions& options, const Site& site) {
  const SiteScope scope(site);
  // Box and Muller's transform.
  const Tensor radius = sqrt(-2 * log1p(-unit_draw("normal", shape, options)));
  const Tensor z = radius * cos(2 * std::numbers::pi * unit_draw("normal", shape, options));
  return astype(like(z, mean) + like(z, stddev) * z, options.dtype);
}

Tensor bernoulli(const Shape& shape, const Operand& p, const std::optional<Generator>& generator,
                 const Site& site) {
  const SiteScope scope(site);
  const Tensor u = chosen(generator).draw(shape, float32);
  return u < like(u, p);
}

Tensor integers(const Shape& shape, const Operand& low, const Operand& high,
                const IntegerOptions& options, const Site& site) {
  const SiteScope scope(site);
  check_range(low, high, options.dtype);
  const Generator generator = chosen(options.generator);
  const auto word = [&] { return astype(generator.draw(shape, float64) * 0x1p32, int64); };
  const Tensor upper = bitwise_left_shift(word(), 32);
  const Tensor bits = upper | word();
  const Tensor first = like(bits, low);
  const Tensor y = astype(first + remainder(bits, like(bits, high) - first), options.dtype);
  if (low.node().op == Op::constant && high.node().op == Op::constant) return y;
  return assert_that(y, low < high, "integers: low must be below high");
}

Tensor categorical(const Operand& logits, const CategoricalOptions& options) {
  if (logits.rank() == 0 || logits.dim(-1) == 0) {
    fail("categorical: expected one or more classes on the last axis, got {}.", logits.shape());
  }
  const Shape batch(logits.shape().begin(), logits.shape().end() - 1);
  const Tensor u = chosen(options.generator).draw(options.shape.value_or(batch), float64);
  // The draw is scaled by the computed total, so that rounding never selects an impossible class.
  const Tensor totals = cumulative_sum(softmax(astype(logits, float64)), -1);
  const Tensor level = u * like(u, squeeze(slice(totals, -1, {.start = -1}), -1));
  const Tensor bounds = slice(totals, -1, {.stop = -1});
  if (batch.empty()) return searchsorted(bounds, level, {.right = true});
  return sum(bounds <= expand_dims(level, -1), -1);
}

Tensor permutation(const Operand& x, const std::optional<Generator>& generator) {
  if (x.rank() > 0) return take(x, permutation(x.dim(0), generator));
  const Dim count = read_size("permutation", x);
  if (is_negative(count)) fail("permutation: expected 0 or more elements, got {}.", count);
  return argsort(chosen(generator).draw({count}, float64));
}

}  // namespace ingot::random

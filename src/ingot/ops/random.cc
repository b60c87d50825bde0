#include "ingot/ops/random.h"

#include <map>
#include <mutex>
#include <numbers>

#include "ingot/base/format.h"
#include "ingot/base/philox.h"
#include "ingot/graph/body.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/prim.h"

namespace ingot::random {
namespace {

std::mutex default_mutex;

Generator& default_generator() {
  static Generator generator;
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
  return chosen(options.generator).draw(shape, promote(options.dtype, float32));
}

/// A distribution's parameter, in the type of the draw.
Tensor like(const Tensor& draw, const Operand& parameter) {
  return broadcast_to(astype(parameter, draw.dtype()), draw.shape());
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

}  // namespace ingot::random

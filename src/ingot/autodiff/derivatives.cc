#include "ingot/autodiff/derivatives.h"

#include "ingot/base/format.h"
#include "ingot/graph/custom.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/primitives/prim.h"
#include "ingot/graph/scan.h"

namespace ingot {
namespace {

/// A derivative that is constant was not built from its variable, and that is no mistake.
GradOptions for_second_pass(GradOptions options) {
  options.allow_unused = true;
  return options;
}

void check_directions(std::string_view function, const Tensors& wrt, const Tensors& directions) {
  if (wrt.size() != directions.size()) {
    fail("{}: there are {} tensors but {} directions.", function, wrt.size(), directions.size());
  }
}

void check_floating(std::string_view function, const Tensor& y) {
  if (!is_floating(y.dtype()))
    fail("{}: an output is {}, and only floats have derivatives.", function, y.dtype());
}

}  // namespace

// The vector-Jacobian product is linear in its seeds, so differentiating it against them transposes
// it.
Tensors jvp(const Tensors& outputs, const Tensors& wrt, const Tensors& tangents,
            const GradOptions& options, const Site& site) {
  const SiteScope scope(site);
  check_directions("jvp", wrt, tangents);
  require_linear_rules(outputs, wrt);
  Tensors seeds;
  for (const Tensor& y : outputs) {
    check_floating("jvp", y);
    seeds.push_back(stop_gradient(ones_like(y)));
  }
  return vjp(vjp(outputs, seeds, wrt, options), tangents, seeds, for_second_pass(options));
}

Tensor jacobian(const Operand& y, const Tensor& x, const GradOptions& options) {
  check_floating("jacobian", y);
  const Tensor positions = prim::iota(y.size());
  const auto row = [&](const Tensors& /*carry*/, const Tensors& position) {
    // Selected, and not weighted by a one-hot seed: other rows may have infinite derivatives.
    const Tensor chosen = where(reshape(positions == position[0], y.shape()), y, 0);
    return std::pair(Tensors(), vjp({chosen}, {ones_like(y)}, {x}, options));
  };
  Shape shape = y.shape();
  shape.insert(shape.end(), x.shape().begin(), x.shape().end());
  return reshape(scan(row, Tensors(), Tensors{positions}).second[0], shape);
}

Tensor hessian(const Operand& cost, const Tensor& x, const GradOptions& options) {
  return jacobian(grad(cost, {x}, options)[0], x, for_second_pass(options));
}

Tensors hvp(const Operand& cost, const Tensors& wrt, const Tensors& vectors,
            const GradOptions& options) {
  check_directions("hvp", wrt, vectors);
  return vjp(grad(cost, wrt, options), vectors, wrt, for_second_pass(options));
}

}  // namespace ingot

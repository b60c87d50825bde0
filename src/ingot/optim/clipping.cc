#include "ingot/optim/clipping.h"

#include "ingot/base/format.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/ops/reduction.h"

namespace ingot::optim {
namespace {

void check_limit(std::string_view function, double limit) {
  if (!(limit > 0)) fail("{}: expected a limit above 0, got {}.", function, limit);
}

}  // namespace

Tensor global_norm(const Tensors& tensors, const Site& site) {
  const SiteScope scope(site);
  Tensor squares = zeros({});
  for (const Tensor& x : tensors) {
    const Tensor wide = astype(x, working_type(x.dtype()));
    squares = squares + sum(wide * wide);
  }
  return sqrt(squares);
}

Tensors clip_by_norm(const Tensors& tensors, double limit, const Site& site) {
  const SiteScope scope(site);
  check_limit("clip_by_norm", limit);
  constexpr double kMargin = 1e-6;  // PyTorch's
  const Tensor scale = minimum(limit / (global_norm(tensors) + kMargin), 1);
  Tensors clipped;
  for (const Tensor& x : tensors) clipped.push_back(x * astype(scale, floating_type(x.dtype())));
  return clipped;
}

Tensors clip_by_value(const Tensors& tensors, double limit, const Site& site) {
  const SiteScope scope(site);
  check_limit("clip_by_value", limit);
  Tensors clipped;
  for (const Tensor& x : tensors) clipped.push_back(minimum(maximum(x, -limit), limit));
  return clipped;
}

}  // namespace ingot::optim

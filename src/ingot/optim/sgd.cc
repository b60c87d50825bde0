#include "ingot/optim/sgd.h"

#include <cmath>

#include "ingot/base/error.h"
#include "ingot/graph/elementwise.h"

namespace ingot::optim {

SGD::SGD(SGDOptions options, const Site& site) : Optimizer(options.lr, site), options_(options) {
  const SiteScope scope(site);
  check_range("momentum", options.momentum, 0, 1);
  if (options.nesterov && options.momentum == 0)
    throw Error("SGD: nesterov needs a momentum above 0.");
  check_range("weight_decay", options.weight_decay, 0, HUGE_VAL);
}

Tensor SGD::apply(const Step& step) const {
  Tensor g = step.gradient;
  if (options_.weight_decay != 0) g = g + options_.weight_decay * step.weight;
  if (options_.momentum != 0) {
    const Tensor velocity =
        step.advance("momentum_buffer", [&](const Tensor& v) { return g + options_.momentum * v; });
    g = options_.nesterov ? g + options_.momentum * velocity : velocity;
  }
  return step.weight - step.factor(step.lr) * g;
}

}  // namespace ingot::optim

#include "bind.h"
#include "ingot/graph/elementwise.h"
#include "ingot/ops/activations.h"

namespace ingot::python {
namespace {

void bind_activations(nb::module_& m) {
  def_unary(m, "relu", relu, "maximum(x, 0), with gradient 0 at 0.");
  def_unary(m, "sigmoid", sigmoid, "1 / (1 + exp(-x)).");
  def_unary(m, "log_sigmoid", log_sigmoid, "log(sigmoid(x)).");
  def_unary(m, "softplus", softplus, "log(1 + exp(x)).");
  def_unary(m, "swish", swish, "x * sigmoid(x), also known as SiLU.");
  def_unary(m, "gelu", gelu, "x times the standard normal distribution function at x.");
  def(m, "leaky_relu", leaky_relu, "x where it is positive, else slope * x.", "x"_a,
      "slope"_a = 0.01);
  def_unary(m, "gelu_tanh", gelu_tanh, "The approximation of `gelu` by tanh.");
  def_unary(m, "relu6", relu6, "x limited to [0, 6], with gradient 0 at both limits.");
  def(m, "elu", elu, "x where it is positive, else alpha * (exp(x) - 1).", "x"_a, "alpha"_a = 1.0);
  def_unary(m, "selu", selu, "The multiple of an `elu` that keeps mean 0 and variance 1.");
  def_unary(m, "hard_sigmoid", hard_sigmoid, "relu6(x + 3) / 6.");
  def_unary(m, "hard_swish", hard_swish, "x * hard_sigmoid(x).");
}

const Bindings kActivationsBindings(bind_activations);

}  // namespace
}  // namespace ingot::python

#include "ingot/ops/activations.h"

#include <algorithm>

#include "ingot/graph/elementwise.h"
#include "ingot/graph/movement.h"
#include "ingot/onnx/operators/precision.h"
#include "ingot/onnx/operators/table.h"
#include "ingot/ops/math.h"

namespace ingot::onnx {
namespace {

Tensor gelu_of(const Call& call, const Tensor& x) {
  return call.choice("approximate", {"none", "tanh"}) == 1 ? gelu_tanh(x) : gelu(x);
}

Tensor swish_of(const Call& call, const Tensor& x) {
  return x * sigmoid(call.real("alpha", 1) * x);
}

Tensor scaled_elu(const Call& call, const Tensor& x) {
  return call.real("gamma", 1.05070102214813232) * elu(x, call.real("alpha", 1.67326319217681885));
}

Tensor continuous_elu(const Call& call, const Tensor& x) {
  const double alpha = call.real("alpha", 1);
  return where(x > 0, x, alpha * expm1(x / alpha));
}

Tensor parametric_relu(const Call& call, const Tensor& x) {
  Tensor slope = call[1];
  if (call.opset() < 7 && slope.rank() == 1) {  // which then ran along the channels
    Shape shape(std::max(x.rank() - 1, 1), 1);
    shape[0] = slope.size();
    slope = reshape(slope, shape);
  }
  return where(x > 0, x, slope * x);
}

Tensor ramp(const Call& call, const Tensor& x) {
  return clip(call.real("alpha", 0.2) * x + call.real("beta", 0.5), 0, 1);
}

Tensor shrunk(const Call& call, const Tensor& x) {
  const double limit = call.real("lambd", 0.5);
  const double bias = call.real("bias", 0);
  return where(x < -limit, x + bias, where(x > limit, x - bias, 0));
}

Operator activation_row(std::string_view name, Tensor (*formula)(const Call&, const Tensor& x)) {
  return {name, [formula](const Call& call) {
            return astype(formula(call, unrounded(call[0])), call[0].dtype());
          }};
}

}  // namespace

Operators activation_operators() {
  using C = const Call&;
  using X = const Tensor&;
  return {
      activation_row("Relu", [](C, X x) { return relu(x); }),
      activation_row("LeakyRelu",
                     [](C call, X x) { return leaky_relu(x, call.real("alpha", 0.01)); }),
      activation_row("PRelu", parametric_relu),
      activation_row("ThresholdedRelu",
                     [](C call, X x) { return where(x > call.real("alpha", 1), x, 0); }),
      activation_row("Elu", [](C call, X x) { return elu(x, call.real("alpha", 1)); }),
      activation_row("Selu", scaled_elu),
      activation_row("Celu", continuous_elu),
      activation_row("Gelu", gelu_of),
      activation_row("GeGLU", [](C call, X x) { return gelu_of(call, x) * call[1]; }),
      activation_row("Swish", swish_of),
      activation_row("SwiGLU", [](C call, X x) { return swish_of(call, x) * call[1]; }),
      activation_row("Mish", [](C, X x) { return x * tanh(softplus(x)); }),
      activation_row("Sigmoid", [](C, X x) { return sigmoid(x); }),
      activation_row("HardSigmoid", ramp),
      activation_row("HardSwish", [](C, X x) { return hard_swish(x); }),
      activation_row("Softplus", [](C, X x) { return softplus(x); }),
      activation_row("Softsign", [](C, X x) { return x / (1 + abs(x)); }),
      activation_row("Shrink", shrunk),
  };
}

}  // namespace ingot::onnx

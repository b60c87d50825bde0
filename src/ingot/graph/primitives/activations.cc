// The activations that are x times a smooth gate. No back end has kernels for them: `unwrap` spells
// them out. They are primitives so that a gradient is one product with a slope, which `anticipate`
// then computes beside the value, from the same gate.

#include <numbers>

#include "ingot/graph/primitives/elementwise_rules.h"

namespace ingot {
namespace {

using namespace elementwise_rules;

struct Gated {
  Tensor value;
  Tensor slope;
};

/// y (1 - gate), spelled so that no rewrite makes a second sigmoid of it.
Tensor times_rest(const Tensor& y, const Tensor& gate) { return y - y * gate; }

Gated by_sigmoid(const Tensor& x) {
  const Tensor gate = sigmoid(x);
  const Tensor y = x * gate;
  return {y, gate + times_rest(y, gate)};
}

Gated by_normal(const Tensor& x) {
  const Tensor z = x * (1 / std::numbers::sqrt2);
  const Tensor gate = 0.5 + 0.5 * erf(z);
  return {x * gate, exp(-(z * z)) * z * std::numbers::inv_sqrtpi + gate};
}

// (1 + tanh(u)) / 2 is sigmoid(2 * u), which does not cancel where x is far below 0.
Gated by_tanh(const Tensor& x) {
  constexpr double kLinear = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  constexpr double kCubic = kLinear * 0.044715;
  const Tensor squared = x * x;
  const Tensor gate = sigmoid(x * (kLinear + kCubic * squared));
  const Tensor y = x * gate;
  return {y, gate + chain(times_rest(y, gate), kLinear + 3 * kCubic * squared)};
}

/// 16-bit floats are widened, and rounded once.
template <Gated (*gated)(const Tensor&)>
constexpr Primitive activation(Op op, std::string_view name) {
  Primitive entry = row(op, name, floating, [](const Backward& b) {
    const DType dtype = b.x().dtype();
    return Tensors{chain(b.g(), astype(gated(astype(b.x(), working_type(dtype))).slope, dtype))};
  });
  entry.composed = [](const Node& node) {
    const Tensor& x = node.operands[0];
    return Tensors{astype(gated(astype(x, working_type(x.dtype()))).value, x.dtype())};
  };
  return entry;
}

constexpr Primitive kActivationTable[] = {
    activation<by_sigmoid>(Op::swish, "swish"),
    activation<by_normal>(Op::gelu, "gelu"),
    activation<by_tanh>(Op::gelu_tanh, "gelu_tanh"),
};

}  // namespace

std::span<const Primitive> activation_primitives() { return kActivationTable; }

}  // namespace ingot

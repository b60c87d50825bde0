// Layers that treat every position alike, and those that only rearrange.

#include "ingot/graph/elementwise.h"
#include "ingot/nn/layers.h"
#include "ingot/nn/normalization.h"
#include "ingot/ops/activations.h"
#include "ingot/tasks/network/kinds.h"

namespace ingot::tasks {
namespace {

/// A layer that leaves the lengths as they are.
Layer on_values(std::function<Tensor(const nn::Scope& scope, const Tensor& x)> apply) {
  return {[apply = std::move(apply)](const nn::Scope& scope, const Padded& x, const Demands&) {
    return Padded{apply(scope, x.values), x.lengths};
  }};
}

Layer read_linear(Section& settings) {
  const std::int64_t size = required_count(settings, "size");
  const bool bias = settings.flag("bias").value_or(true);
  return on_values([=](const nn::Scope& scope, const Tensor& x) {
    check_weight_count({x.dim(-1), size});
    return nn::linear(scope, x, size, {.bias = bias});
  });
}

Layer read_dropout(Section& settings) {
  const double rate = settings.number("rate", 0, 1).value_or(0.5);
  return on_values(
      [=](const nn::Scope& scope, const Tensor& x) { return nn::dropout(scope, x, rate); });
}

Layer read_noise(Section& settings) {
  const double stddev = settings.number("stddev", 0, 1e6).value_or(0.1);
  return on_values([=](const nn::Scope& scope, const Tensor& x) {
    return nn::gaussian_noise(scope, x, stddev);
  });
}

Layer read_layer_norm(Section& settings) {
  const bool bias = settings.flag("bias").value_or(true);
  return on_values([=](const nn::Scope& scope, const Tensor& x) {
    return nn::layer_norm(scope, x, {.bias = bias});
  });
}

Layer read_rms_norm(Section&) {
  return on_values([](const nn::Scope& scope, const Tensor& x) { return nn::rms_norm(scope, x); });
}

Layer read_prelu(Section&) {
  return on_values([](const nn::Scope& scope, const Tensor& x) {
    return nn::prelu(scope, x, {.per_channel = true});
  });
}

/// Where lengths differ, or each step is owed an answer, time stays.
Layer read_flatten(Section&) {
  return {[](const nn::Scope&, const Padded& x, const Demands& demands) -> Padded {
    if (!x.lengths.defined() && !demands.per_step) return {nn::flatten(x.values)};
    return x.values.rank() > 3 ? columns_of(x) : x;
  }};
}

Layer read_columns(Section&) {
  return {[](const nn::Scope&, const Padded& x, const Demands&) { return columns_of(x); }};
}

constexpr LayerKind kPlainLayers[] = {
    {"linear", read_linear},         {"dropout", read_dropout},   {"noise", read_noise},
    {"layer_norm", read_layer_norm}, {"rms_norm", read_rms_norm}, {"prelu", read_prelu},
    {"flatten", read_flatten},       {"columns", read_columns},
};

constexpr Activation kActivations[] = {
    {"relu", relu},
    {"relu6", relu6},
    {"leaky_relu", [](const Operand& x) { return leaky_relu(x); }},
    {"elu", [](const Operand& x) { return elu(x); }},
    {"selu", selu},
    {"gelu", gelu},
    {"gelu_tanh", gelu_tanh},
    {"swish", swish},
    {"hard_swish", hard_swish},
    {"tanh", tanh},
    {"sigmoid", sigmoid},
    {"hard_sigmoid", hard_sigmoid},
    {"softplus", softplus},
};

}  // namespace

std::span<const LayerKind> plain_layers() { return kPlainLayers; }

std::span<const Activation> activations() { return kActivations; }

}  // namespace ingot::tasks

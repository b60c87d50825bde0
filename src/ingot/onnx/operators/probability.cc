// The softmaxes, the losses on their results, and dropout.

#include "ingot/base/format.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/primitives/prim.h"
#include "ingot/nn/support/spatial.h"
#include "ingot/onnx/operators/layers.h"
#include "ingot/ops/indexing.h"
#include "ingot/ops/manipulation.h"
#include "ingot/ops/random.h"
#include "ingot/ops/reduction.h"

namespace ingot::onnx {
namespace {

/// A function along one axis. Before opset 13, that took in all the axes after it.
Tensor along_classes(const Call& call, Tensor (*function)(const Tensor&, int)) {
  const Tensor& x = call[0];
  if (call.opset() >= 13) return function(x, call.axis("axis", x.rank(), -1));
  const int axis = call.axis("axis", x.rank(), 1);
  Shape joined(x.shape().begin(), x.shape().begin() + axis);
  joined.push_back(product(sizes_from(x, axis)));
  return reshape(function(reshape(x, joined), axis), x.shape());
}

Outputs softmax_rule(const Call& call) {
  return along_classes(call, [](const Tensor& x, int axis) { return softmax(x, axis); });
}

Outputs log_softmax_rule(const Call& call) {
  return along_classes(call, [](const Tensor& x, int axis) { return log_softmax(x, axis); });
}

Outputs hardmax(const Call& call) {
  return along_classes(call, [](const Tensor& x, int axis) {
    const Tensor places = nn::along_axis(prim::iota(x.dim(axis)), axis, x.rank());
    return astype(places == argmax(x, axis, {.keepdims = true}), x.dtype());
  });
}

/// The loss on the log-probabilities [batch, classes, ...].
Tensor likelihood_loss(const Call& call, const Tensor& scores) {
  constexpr prim::Lookup kLookup{.function = "the loss"};
  const Tensor targets = astype(call[1], int64);
  const Tensor counted = call.has("ignore_index") ? targets != call.integer("ignore_index")
                                                  : ones(targets.shape(), bool_);
  const Tensor classes = where(counted, targets, 0);
  const Tensor weights = call.has(2) ? prim::take(widened_input(call, 2, 1), classes, 0, kLookup)
                                     : ones({}, scores.dtype());
  const Tensor picked = prim::take_along_axis(scores, expand_dims(classes, 1), 1, kLookup);
  const Tensor losses = where(counted, -squeeze(picked, 1) * weights, 0);
  enum Reduction : std::uint8_t { kMean, kSum, kNone };
  const int reduction = call.choice("reduction", {"mean", "sum", "none"});
  if (reduction == kNone) return losses;
  return reduction == kSum ? sum(losses) : sum(losses) / sum(where(counted, weights, 0));
}

Outputs negative_log_likelihood(const Call& call) {
  return astype(likelihood_loss(call, widened(call[0])), call[0].dtype());
}

Outputs softmax_cross_entropy(const Call& call) {
  const Tensor scores = log_softmax(widened(call[0]), 1);
  return {astype(likelihood_loss(call, scores), call[0].dtype()), astype(scores, call[0].dtype())};
}

/// Exporters switch dropout off, so a training scope switches it on again.
Outputs dropout(const Call& call) {
  call.ignore("seed");
  const Tensor& x = call[0];
  const DType mask_type = call.opset() < 10 ? x.dtype() : bool_;
  const double rate = call.has(1) ? call.scalar_in(1).real() : call.real("ratio", 0.5);
  const bool switched_on = call.has(2) && call.scalar_in(2).real() != 0;
  if (rate == 0 || !(switched_on || call.training())) return {x, ones(x.shape(), mask_type)};
  if (!(rate > 0 && rate < 1)) fail("expected a ratio from 0 up to 1, got {}.", rate);
  const Tensor dropped = random::bernoulli(x.shape(), rate, call.scope().generator());
  return {where(dropped, 0, x * (1 / (1 - rate))), astype(logical_not(dropped), mask_type)};
}

}  // namespace

Operators probability_operators() {
  return {
      {"Softmax", softmax_rule},
      {"LogSoftmax", log_softmax_rule},
      {"Hardmax", hardmax},
      {"NegativeLogLikelihoodLoss", negative_log_likelihood, {2}},
      {"SoftmaxCrossEntropyLoss", softmax_cross_entropy, {2}},
      {"Dropout", dropout, {1}},
  };
}

}  // namespace ingot::onnx

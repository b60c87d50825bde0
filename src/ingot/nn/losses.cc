#include "ingot/nn/losses.h"

#include <algorithm>

#include "ingot/base/format.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/prim.h"
#include "ingot/ops/activations.h"
#include "ingot/ops/indexing.h"
#include "ingot/ops/manipulation.h"
#include "ingot/ops/reduction.h"

namespace ingot::nn {
namespace {

Tensor reduced(const Tensor& losses, LossOptions options) {
  if (options.reduction == Reduction::none) return losses;
  return options.reduction == Reduction::mean ? mean(losses) : sum(losses);
}

/// Sizes that may or may not be equal are left to the guards of the ops that follow.
void check_targets(std::string_view function, const Tensor& outputs, const Tensor& targets,
                   const Shape& expected) {
  const auto may_match = [](const Dim& a, const Dim& b) {
    return a == b || (a != 1 && b != 1 && !(a - b).is_constant());
  };
  if (!is_floating(outputs.dtype()))
    fail("{}: expected float outputs, got {}.", function, outputs.dtype());
  if (!std::ranges::equal(targets.shape(), expected, may_match)) {
    fail("{}: outputs of {} need targets of {}, but these are {}.", function, outputs.shape(),
         expected, targets.shape());
  }
}

}  // namespace

Tensor cross_entropy(const Operand& logits, const Operand& targets, LossOptions options) {
  if (logits.rank() == 0)
    fail("cross_entropy: the logits need an axis of classes, but are a scalar.");
  const bool probabilities = is_floating(targets.dtype());
  if (probabilities && targets.rank() == logits.rank() - 1) {
    fail("cross_entropy: class numbers must be integers, but are {}.", targets.dtype());
  }
  check_targets("cross_entropy", logits, targets,
                {logits.shape().begin(), logits.shape().end() - (probabilities ? 0 : 1)});
  const Tensor scores = log_softmax(logits);
  if (probabilities)
    return reduced(-sum(chain(astype(targets, scores.dtype()), scores), -1), options);
  const Tensor picked =
      prim::take_along_axis(scores, expand_dims(targets, -1), -1, {.function = "cross_entropy"});
  return reduced(-squeeze(picked, -1), options);
}

Tensor mse_loss(const Operand& predictions, const Operand& targets, LossOptions options) {
  check_targets("mse_loss", predictions, targets, predictions.shape());
  return reduced(square(predictions - astype(targets, predictions.dtype())), options);
}

Tensor binary_cross_entropy_with_logits(const Operand& logits, const Operand& targets,
                                        LossOptions options) {
  check_targets("binary_cross_entropy_with_logits", logits, targets, logits.shape());
  const Tensor p = astype(targets, logits.dtype());
  return reduced(chain(p, softplus(-logits)) + chain(1 - p, softplus(logits)), options);
}

}  // namespace ingot::nn

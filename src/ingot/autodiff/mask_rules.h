#pragma once

#include "ingot/autodiff/hazards.h"
#include "ingot/autodiff/masked.h"
#include "ingot/graph/primitive.h"

namespace ingot {

/// Calls a node's gradient rule, and carries the masks of `seeds` on to the operands' gradients.
/// The rules themselves know nothing of masks: one that selects returns `where(condition, g, 0)`.
/// The seeds of `b` are ignored.
std::vector<Masked> apply_rule(const Node& node, const Backward& b,
                               const std::vector<Masked>& seeds, Hazards& hazards);

/// Reads `count` gradients from the list that a `Vjp` takes or returns: their values, optionally
/// followed by as many masks.
std::vector<Masked> unpack_masks(const Tensors& packed, std::size_t count, bool hide_nan);

/// Where the gradient of `x` is kept, in the shape of `x`.
Tensor packed_mask(const Masked& gradient, const Tensor& x);

}  // namespace ingot

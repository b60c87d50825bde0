#pragma once

// Moves masks from the shape of an op's result to that of an operand. They keep size 1 along as
// many axes as they can, which makes them cheap to apply and shows which axes they do not depend
// on.

#include <optional>

#include "ingot/autodiff/masked.h"
#include "ingot/graph/node.h"

namespace ingot {

/// For each axis of a result, the operand's axis that runs along with it, or one of the two below.
using AxisMap = std::vector<int>;
/// Each element of the operand affects every result along this axis.
inline constexpr int kMixed = -1;
/// Like kMixed, but a mask rarely discards the whole axis, so reducing it is not worth the cost.
inline constexpr int kCoupled = -2;

/// A map in which the first `count` of `rank` axes correspond, and the others are `rest`.
AxisMap leading_axes(int count, int rank, int rest = kMixed);

/// The map between one result of `node` and one operand. Nothing if masks do not pass that way.
std::optional<AxisMap> shared_axes(const Node& node, std::size_t result, std::size_t operand);

/// The masks for an operand of `shape`. One that varies along a mixed axis takes a reduction, and
/// so is dropped unless it hides NaN or `keep_all` is set.
Masks across(const Masks& masks, const AxisMap& map, const Shape& shape, bool keep_all);

Masks reshaped(Masks masks, const Shape& from, const Shape& to);

/// With axes of size 1 added or removed at the end.
Tensor with_rank(const Tensor& x, int rank);
Masks with_rank(Masks masks, int rank);

}  // namespace ingot

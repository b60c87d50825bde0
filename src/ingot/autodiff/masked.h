#pragma once

// A gradient during the backward pass, with a mask for each selection (`where`, `relu`, an index)
// that it has passed through.
//
// What a selection discards must add exactly zero, but 0 * infinity is NaN. So the selection is not
// multiplied in. It travels beside the gradient as a mask, and is applied last.

#include <vector>

#include "ingot/graph/tensor.h"

namespace ingot {

struct Mask {
  /// Booleans of the gradient's rank, with size 1 along the axes where they do not vary.
  Tensor condition;
  /// Whether the elements to keep are those where the condition is false.
  bool negated = false;
  /// Whether the discarded elements may hold NaN: true for padding, false for ReLU.
  bool hides_nan = false;
  /// Whether the gradient is zero already wherever this discards.
  bool applied = false;

  Tensor kept() const;
  bool varies_along(int axis) const { return condition.dim(axis) != 1; }
  bool by_example() const { return condition.size() == condition.dim(0); }
};

/// An element is kept if every mask keeps it.
using Masks = std::vector<Mask>;

/// True where every mask keeps the element. `masks` must not be empty.
Tensor kept_by(const Masks& masks);
bool hide_nan(const Masks& masks);

/// `x`, with zeros where any of the masks discards, even a mask whose `applied` is set.
Tensor zero_discarded(const Tensor& x, const Masks& masks);

struct Masked {
  /// Empty for zero. Where a mask that is not yet applied discards, the values mean nothing.
  Tensor values;
  Masks masks;

  void add_mask(Mask mask);
  /// The same gradient, with all its masks applied.
  Masked applied() const;
};

/// Removes from `masks` those that `others` lacks, and returns them.
Masks split_off_unshared(Masks& masks, const Masks& others);

/// Adds two gradients. An element of the sum is discarded only if both discard it.
Masked operator+(const Masked& a, const Masked& b);

}  // namespace ingot

#pragma once

#include <optional>
#include <string_view>

#include "ingot/graph/tensor.h"

namespace ingot {

/// The position that `index` names: it counts from the end in the calls in which it is negative.
Dim from_start(const Dim& index, const Dim& size);

/// Python's `start:stop:step`. Negative numbers count from the end, and the ends are clamped.
struct Slice {
  std::optional<Dim> start;
  std::optional<Dim> stop;
  std::int64_t step = 1;

  struct Extent {
    Dim start;
    Dim count;
  };
  /// The elements that this takes from an axis of the given size.
  Extent within(const Dim& size) const;
};

/// A range of one axis.
Tensor slice(const Operand& x, int axis, const Slice& range);

/// Replaces an axis of `x` by the axes of `indices`. Negative indices count from the end; one that
/// is out of range fails the call.
Tensor take(const Operand& x, const Operand& indices, int axis = 0);

/// Picks along one axis, separately for each place on the others, which broadcast.
Tensor take_along_axis(const Operand& x, const Operand& indices, int axis = -1);

namespace prim {

struct Lookup;

/// `take` and `take_along_axis` under another name, or another rule for negative indices.
Tensor take(const Tensor& x, const Tensor& indices, int axis, const Lookup& lookup);
Tensor take_along_axis(const Tensor& x, const Tensor& indices, int axis, const Lookup& lookup);

}  // namespace prim
}  // namespace ingot

#pragma once

// Transposes and broadcasts cost nothing in Ingot, and are copies in ONNX. So they are only noted,
// and an op that does not mind the order of its axes runs on the value as it lies. That is how a
// channels-last network becomes channels-first from end to end.

#include "ingot/onnx/export/builder.h"

namespace ingot::onnx::exporting {

/// A tensor, as a way to look at an ONNX value.
struct View {
  static constexpr std::int64_t kAbsent = -1;

  /// Of a value whose axis i is the tensor's axis order[i]. Along the others the tensor repeats.
  static View of(std::string name, Shape shape, const Ints& order);
  /// Of a value that is the tensor.
  static View of(std::string name, Shape shape);

  /// Whether the value has this axis, and has more than one element along it.
  bool varies(std::int64_t axis) const { return places[axis] != kAbsent && shape[axis] != 1; }
  /// All axes of the tensor, such that those that vary are in the order that the value has them.
  Ints own_order() const;

  std::string name;
  Shape shape;
  /// Of the value. Those of its axes that `places` does not name have size 1.
  std::int64_t rank = 0;
  /// The value's axis for each of the tensor's.
  Ints places;
  /// What it is a reshape of, if that took a node. A further reshape starts from there.
  std::shared_ptr<const View> origin;
};

using Views = std::vector<View>;

/// 0, 1, ..., rank - 1.
Ints plain_order(std::size_t rank);
std::int64_t position_in(const Ints& order, std::int64_t axis);

View transposed(const View& x, const Ints& order);
View broadcast(const View& x, const Shape& shape);
View reshaped(Builder& out, const View& x, const Shape& shape);

/// A value with the tensor's axes in this order, and size 1 where the tensor repeats. Axes that do
/// not vary may be left out.
std::string arranged(Builder& out, const View& x, const Ints& order);
/// The same with the repeats written out.
std::string filled(Builder& out, const View& x, const Ints& order);
/// The tensor itself.
std::string dense(Builder& out, const View& x);

}  // namespace ingot::onnx::exporting

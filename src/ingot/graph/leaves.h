#pragma once

// The tensors that graphs start from.

#include <initializer_list>
#include <ranges>
#include <string>
#include <tuple>

#include "ingot/base/storage.h"
#include "ingot/graph/tensor.h"

namespace ingot {

/// A placeholder for an argument of a compiled function. A dimension may be a name, such as
/// "batch", which each call then gives a size.
Tensor input(std::string name, Shape shape, DType dtype = float32, const Site& site = Site::here());

/// `value` everywhere. It takes no memory.
Tensor full(Shape shape, Scalar value, DType dtype = float32, const Site& site = Site::here());
Tensor zeros(Shape shape, DType dtype = float32, const Site& site = Site::here());
Tensor ones(Shape shape, DType dtype = float32, const Site& site = Site::here());
Tensor full_like(const Operand& x, Scalar value);
Tensor zeros_like(const Operand& x);
Tensor ones_like(const Operand& x);

/// A size as a scalar tensor.
Tensor size_value(const Dim& size, DType dtype = int64);

/// The attributes of the node that `size_value` makes.
struct SizeValue {
  Dim size;
  auto fields() { return std::tie(size); }
};

/// A tensor over row-major `memory`, which must not change while the tensor lives.
Tensor from_memory(Memory memory, Shape shape, DType dtype);

/// The same for a value that may lie on an accelerator.
Tensor from_storage(std::shared_ptr<Storage> storage, Shape shape, DType dtype);

/// A tensor that holds its value, as plain host data.
Tensor on_host(const Tensor& value);

struct ArrayOptions {
  /// If false, the tensor borrows the memory, which must outlive it and not change.
  bool copy = true;
};

/// A tensor from row-major bytes.
Tensor from_bytes(std::span<const std::byte> bytes, const Shape& shape, DType dtype,
                  ArrayOptions options = {}, const Site& site = Site::here());

/// A tensor of the given shape from a vector, array or span of row-major values.
template <std::ranges::contiguous_range Values>
Tensor asarray(const Values& values, const Shape& shape, ArrayOptions options = {},
               const Site& site = Site::here()) {
  return from_bytes(std::as_bytes(std::span(values)), shape,
                    dtype_of<std::ranges::range_value_t<Values>>(), options, site);
}

template <std::ranges::contiguous_range Values>
Tensor asarray(const Values& values) {
  return asarray(values, {std::ranges::size(values)});
}

template <Element T>
Tensor asarray(std::initializer_list<T> values, const Shape& shape,
               const Site& site = Site::here()) {
  return asarray(std::span(values), shape, {}, site);
}

template <Element T>
Tensor asarray(std::initializer_list<T> values) {
  return asarray(std::span(values));
}

}  // namespace ingot

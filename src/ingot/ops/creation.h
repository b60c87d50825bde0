#pragma once

// Ranges, grids and triangles. `zeros`, `ones`, `full` and `asarray` are in graph/leaves.h.

#include <optional>

#include "ingot/graph/tensor.h"

namespace ingot {

/// `start`, `start + step`, ... up to but without `stop`. The three are numbers or sizes; the dtype
/// is int64 unless one of them is a float, and then float64.
Tensor arange(const Operand& start, const Operand& stop, const Operand& step = 1,
              std::optional<DType> dtype = {});
/// 0, 1, ... up to but without `stop`.
Tensor arange(const Operand& stop, std::optional<DType> dtype = {});

struct LinspaceOptions {
  /// By default that of `start` and `stop` if it is a float, and otherwise float64.
  std::optional<DType> dtype;
  /// Whether `stop` is the last value.
  bool endpoint = true;
};

/// `count` evenly spaced values from `start` to `stop`, along a new first axis.
Tensor linspace(const Operand& start, const Operand& stop, const Dim& count,
                LinspaceOptions options = {});

struct EyeOptions {
  /// As many as there are rows, by default.
  std::optional<Dim> columns;
  /// The diagonal: 0 is the main one, and those above it are positive.
  std::int64_t k = 0;
  DType dtype = float32;
};

/// A matrix of zeros with ones on one diagonal.
Tensor eye(const Dim& rows, const EyeOptions& options = {}, const Site& site = Site::here());

/// The matrices in the last two axes, with zeros above diagonal `k`.
Tensor tril(const Operand& x, std::int64_t k = 0);
/// The same, with zeros below it.
Tensor triu(const Operand& x, std::int64_t k = 0);

/// `ij` gives each vector the axis of its place in the list; `xy` swaps the first two.
enum class GridOrder : std::uint8_t { xy, ij };

/// Each vector, repeated over the grid that they span together.
Tensors meshgrid(const Tensors& vectors, GridOrder order = GridOrder::xy,
                 const Site& site = Site::here());

/// Zeros. A tensor is never written to, so there is no use for one without values.
Tensor empty(Shape shape, DType dtype = float32, const Site& site = Site::here());
Tensor empty_like(const Operand& x);

}  // namespace ingot

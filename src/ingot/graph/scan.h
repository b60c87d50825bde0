#pragma once

#include <functional>
#include <optional>
#include <tuple>
#include <utility>

#include "ingot/graph/tensor.h"

namespace ingot {

struct ScanOptions {
  /// Go from the last row to the first. Outputs still line up with their rows.
  bool reverse = false;
  /// The number of steps. Needed only when there is nothing to scan over.
  std::optional<Dim> length;
  /// For a batch of sequences padded at the end: integers [batch], each from 0 to the number of
  /// steps. Beyond its length an example keeps its carries and outputs zeros, and nothing reads its
  /// padding. Carries and each step's outputs must then be [batch, ...], and sequences
  /// [steps, batch, ...] or [steps]. An empty tensor means that nothing is padding.
  Tensor lengths;
  /// Save memory before time: the gradient keeps only the carries and repeats each step, and no
  /// work moves out of the loop.
  bool recompute = false;
};

/// From the carry and one row to the next carry and one row of output.
using ScanStep = std::function<std::pair<Tensor, Tensor>(const Tensor& carry, const Tensor& x)>;
using ScanSteps =
    std::function<std::pair<Tensors, Tensors>(const Tensors& carry, const Tensors& x)>;

/// A differentiable loop over the first axis of `xs`, as in JAX. Returns the last carry and the
/// stacked outputs. `step` is called once, to build the body, and may use any tensor around it.
std::pair<Tensor, Tensor> scan(const ScanStep& step, const Operand& init, const Operand& xs,
                               const ScanOptions& options = {});

/// The same with any number of carries, sequences and outputs.
std::pair<Tensors, Tensors> scan(const ScanSteps& step, const Tensors& init, const Tensors& xs,
                                 const ScanOptions& options = {}, const Site& site = Site::here());

/// How a scan node's operands and results divide. The operands, like the body's parameters, are
/// carries, sequences and captures; the results, like the body's, are carries and outputs.
struct ScanLayout {
  int carries = 0;
  int sequences = 0;
  bool reverse = false;
  bool recompute = false;
  Dim length;
  auto fields() { return std::tie(carries, sequences, reverse, recompute, length); }
};

}  // namespace ingot

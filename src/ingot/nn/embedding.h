#pragma once

#include <optional>

#include "ingot/nn/weights.h"

namespace ingot::nn {

struct EmbeddingOptions {
  std::int64_t rows = 0;
  std::int64_t width = 0;
  /// A row that starts as zeros, whatever `init` gives it, and gets no gradient.
  std::optional<std::int64_t> padding;
  /// By default standard normal, as in PyTorch.
  Initializer init;
  /// If true, `weight` is saved and loaded, but not trained.
  bool frozen = false;
  DType dtype = float32;
};

/// The rows of `weight` [rows, width] that the integer `ids` name, along a new last axis. An id
/// that is negative or too large fails the call.
///
/// The gradient of the table is sparse, so that a step of SGD, of Adagrad or of any `lazy`
/// optimizer costs the same however many rows there are.
Tensor embedding(const Scope& scope, const Operand& ids, const EmbeddingOptions& options);

/// Like `embedding`, for any `table` [rows, width].
Tensor lookup(const Operand& table, const Operand& ids, std::optional<std::int64_t> padding = {});

}  // namespace ingot::nn

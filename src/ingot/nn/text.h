#pragma once

// From sequences [batch, time, features] of unequal lengths to one vector each.
//
// `lengths` are integers [batch], or an empty tensor if nothing is padding. What lies beyond them
// has no effect and gets no gradient, and an empty sequence gives zeros.

#include <vector>

#include "ingot/nn/weights.h"

namespace ingot::nn {

/// The largest value of each feature; of equal ones, the first gets the gradient. After `conv1d` or
/// `linear`, and any elementwise ops, the backward pass visits those positions alone.
Tensor max_over_time(const Operand& x, const Tensor& lengths = {});

Tensor mean_over_time(const Operand& x, const Tensor& lengths = {});

struct TextCnnOptions {
  std::vector<std::int64_t> widths = {3, 4, 5};
  /// For each width.
  std::int64_t filters = 100;
};

/// For each width, `conv1d`, ReLU and `max_over_time`, side by side: [batch, widths * filters].
/// Branch i has the scope `i`, as in a PyTorch ModuleList.
Tensor text_cnn(const Scope& scope, const Operand& x, const Tensor& lengths = {},
                const TextCnnOptions& options = {});

}  // namespace ingot::nn
